/** The second task of verification. It tries a report against its real frames, and finds the columns that it needs. */
import "./trial/dom";
import { readFileSync } from "node:fs";
import { installClock } from "../frame/clock";
import type { Columns } from "../frame/frames";
import { installIntl } from "../frame/intl";
import type { Icon } from "../frame/messages";
import { inZone } from "../kit/dates";
import { setLocale } from "../kit/settings";
import type { Diagnostic } from "./diagnostic";
import type { Binding } from "./imports";
import { Frame } from "./trial/data";
import { missingExports } from "./trial/exports";
import { neededColumns } from "./trial/needed";
import { Program } from "./trial/program";
import { type Setup, Trial } from "./trial/trial";

interface Params {
  program: string;
  sourceMap: string;
  bindings: Binding[];
  icons: Record<string, Icon>;
  /** Each frame's data, and the names by which the code loads it. */
  frames: { path: string; names: string[] }[];
  timeZone: string;
  locale: string;
  /** Controls are worked for at most this long. */
  exploreMS: number;
}

interface Verdict {
  diagnostics: Diagnostic[];
  title?: string;
  warnings?: string[];
  /** For each frame, the names of the columns that go in the file. */
  columns?: string[][];
}

const maxSteps = 200;

function only(names: string[], { columns, rows, data }: Columns): Columns {
  const kept = (_: unknown, at: number) => names.includes(columns[at]?.name ?? "");
  return { rows, columns: columns.filter(kept), data: data.filter(kept) };
}

/** Something for the trial to type: the data's first date, and its commonest letter. */
function samplesOf(tables: Columns[]): Setup["samples"] {
  const texts = tables
    .flatMap(({ data }) => data.flatMap((cells) => cells.slice(0, 20)))
    .filter((cell) => typeof cell === "string");
  const counts = new Map<string, number>();
  for (const letter of texts.join("").match(/\p{L}/gu) ?? [])
    counts.set(letter, (counts.get(letter) ?? 0) + 1);
  return {
    date: texts.find((text) => /^\d{4}-\d\d-\d\d/.test(text))?.slice(0, 10) ?? "2024-01-01",
    letter: [...counts].sort((a, b) => b[1] - a[1])[0]?.[0] ?? "a",
  };
}

/** A sale at 22:00 in New York is on the next day in UTC, which an author who named no zone may not expect. */
function movedDays({ columns, data }: Columns, timeZone: string): string[] {
  const moves = (cell: unknown) =>
    typeof cell === "string" && inZone(cell).slice(0, 10) !== cell.slice(0, 10);
  return columns
    .filter(({ type }, at) => timeZone === "UTC" && type === "datetime" && data[at]?.some(moves))
    .map(
      ({ name }) =>
        `the times in "${name}" are shown in UTC, which puts some on another day; time_zone chooses the zone`,
    );
}

export async function run(params: Params): Promise<Verdict> {
  Error.stackTraceLimit = 50;
  installClock(params.timeZone);
  installIntl();
  setLocale(params.locale || "en-US");
  const program = new Program(params.program, params.sourceMap);
  const read = () => params.frames.map(({ path }): Columns => JSON.parse(readFileSync(path, "utf8")));
  const tables = read();
  const shared = { program, icons: params.icons, samples: samplesOf(tables), drawn: new Set<string>() };
  const trialOn = (tables: Columns[], mayContinue: Setup["mayContinue"]) => {
    const frames = tables.map((table) => new Frame(table));
    const byName = params.frames.flatMap(({ names }, at) =>
      names.map((name) => [name, frames[at] as Frame] as const),
    );
    return new Trial({ ...shared, frames: new Map(byName), mayContinue });
  };

  const deadline = performance.now() + params.exploreMS;
  const first = trialOn(tables, (steps) => steps < maxSteps && performance.now() < deadline);
  const unknown = [...missingExports(params.bindings, first.modules), ...program.roundedComparisons()];
  const diagnostics = unknown.length > 0 ? unknown : await first.run();
  if (diagnostics.length > 0) return { diagnostics };

  const warnings = first.warnings.list();
  const all = first.data.frames.map(({ names }) => names);
  let columns = neededColumns(program, first);
  if (columns.flat().length < all.flat().length) {
    // The report must be the same without the rest. Its code may have changed the first trial's cells.
    const reduced = read().map((table, at) => only(columns[at] ?? [], table));
    const second = trialOn(reduced, (steps) => steps < first.transcript.length);
    await second.run();
    if (second.transcript.join() !== first.transcript.join()) {
      columns = all;
      warnings.push(
        "the file holds every column, since the report changes without those that it doesn't name",
      );
    }
  }
  warnings.push(...tables.flatMap((table, at) => movedDays(only(columns[at] ?? [], table), params.timeZone)));
  return { diagnostics, title: first.title, warnings, columns };
}
