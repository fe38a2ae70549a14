/** Tells the report's author what its charts combined or left out, as they tell the reader. */
import type { Props } from "../../frame/elements";
import { formatNameOf, humanize } from "../../kit/format";
import { measuresOf } from "../../kit/series";
import type { Place } from "../diagnostic";

const ratio = /\b(avg|average|mean|median|rate|ratio|pct|percent(age)?|share|margin|price|score|per)\b/i;

export class Warnings {
  private readonly found = new Map<string, string>();

  /** `props` are those of the kit's component, and `notes` what it says beneath itself. */
  add(name: string, props: Props, notes: string[], { line }: Place): void {
    const all = notes.map((note) => (note.startsWith("Sum over") ? note + this.doubtAboutSum(props) : note));
    if (formatNameOf(props) === "percent" && typeof props.value === "number" && Math.abs(props.value) > 5)
      all.push(`The percent format takes a fraction, so ${props.value} is shown a hundred times as large`);
    const title = [props.title, props.label].find((text) => typeof text === "string");
    const subject = `${line ? `line ${line}: ` : ""}${name}${title ? ` "${title}"` : ""}`;
    for (const note of all) {
      // A filter changes a note's counts and perhaps a title, which is no news.
      const key = `${line} ${name} ${note.replace(/[\d,.]/g, "")}`;
      if (!this.found.has(key)) this.found.set(key, `${subject}: ${note}`);
    }
  }

  private doubtAboutSum(props: Props): string {
    if (props.aggregate) return "";
    const fields = [...measuresOf(props).map(({ field }) => field), String(props.valueField ?? "")];
    const doubtful = formatNameOf(props) === "percent" || fields.some((field) => ratio.test(humanize(field)));
    return doubtful
      ? '. Averages and rates don\'t add up: compute them for each group, or set aggregate="mean"'
      : "";
  }

  list(): string[] {
    return [...this.found.values()];
  }
}
