/** Checks a report's charts, tables and tiles: as each is made, and again once it is on the page. */
import { createHash } from "node:crypto";
import type { ReactElement } from "react";
import type { Props } from "../../frame/elements";
import { type ColumnOption, fieldOf, fieldsIn, rendererOf } from "../../kit/columns";
import { formatNameOf, formatValue, type Row, toNumber, truncate } from "../../kit/format";
import { textIn } from "../../ui/elements";
import { type Diagnostic, listOf, type Place } from "../diagnostic";
import type { Data } from "./data";
import { type Field, fieldsOf, isRechartsChart, isRows } from "./fields";
import { type Findings, noSuchColumn } from "./findings";
import { describeFlaw } from "./flaws";
import { checkProps, type KitName, kitNames } from "./props";

/** Recharts makes an element of each row. Past this many, the page would hang. */
const maxRechartsRows = 20_000;
/** A table's renderers are tried on this many rows. */
const maxRenderedRows = 20_000;

/** How much the page is held to. A reader's choice may leave no rows, and what the trial types may be nonsense. */
export type Moment = "opening" | "chosen" | "typed";

interface Context {
  data: Data;
  findings: Findings;
  placeOf: (props: object) => Place;
  flawIn: (text: string) => string | undefined;
}

/** Recharts also takes a path, such as `totals.net` or `values[0]`. */
function headOf({ name, rows }: Field): string {
  return rows.some((row) => name in row) ? name : (name.split(/[.[]/)[0] ?? name);
}

export class Blocks {
  /** The props of the elements whose fields have been held against rows. */
  readonly checked = new Set<Props>();
  private readonly context: Context;
  /** For each place and field, what to say, or null once some rows have had it. A filter may empty a pivoted column. */
  private readonly absent = new Map<string, Diagnostic | null>();
  private readonly digests = new WeakMap<object, string>();

  constructor(context: Context) {
    this.context = context;
  }

  checkMade(element: ReactElement): void {
    const props = element.props as Props;
    const name = kitNames.get(element.type);
    if (name && !this.checkKit(name, props)) return;
    const fields = fieldsOf(element);
    for (const field of fields) {
      if (field.rows.length === 0) continue;
      const head = headOf(field);
      if (field.role !== "counted") this.context.data.noteField(field.rows, head);
      if (field.optional) continue;
      this.checked.add(field.props);
      const place = this.context.placeOf(field.props);
      const key = `${place.line}:${place.column} ${field.name}`;
      if (field.rows.some((row) => head in row)) this.absent.set(key, null);
      else if (!this.absent.has(key))
        this.absent.set(key, { ...noSuchColumn(field.name, fieldsIn(field.rows.slice(0, 100))), ...place });
    }
    const rows = Math.max(0, ...fields.map((field) => field.rows.length));
    if (isRechartsChart(element.type) && rows > maxRechartsRows) {
      this.refuse(
        props,
        `Recharts would draw all of ${rows} rows, and the page would hang`,
        'aggregate them first, or use a chart from "@/components/charts", which does so itself',
        "render",
      );
    }
  }

  absentFields(): Diagnostic[] {
    return [...this.absent.values()].filter((found) => found !== null);
  }

  /** Returns a digest of the values that the element draws. */
  checkShown(element: ReactElement, moment: Moment): string {
    const props = element.props as Props;
    const known = this.digests.get(props);
    if (known !== undefined) return known;
    const name = kitNames.get(element.type);
    if (name === "KPI") this.checkTile(props, moment);
    else if (name && moment === "opening") this.checkDefined(name, props);
    if (name === "DataTable" && moment !== "typed") this.checkRenderers(props);
    const digest = createHash("md5");
    for (const field of fieldsOf(element)) {
      if (field.role === "counted") continue;
      const values = field.rows.map((row) => row[field.name]);
      if (moment !== "typed" && !field.optional) this.checkValues(field, values, moment);
      digest.update(values.map((value) => (typeof value === "object" ? typeof value : String(value))).join());
    }
    this.digests.set(props, digest.digest("base64"));
    return this.digests.get(props) ?? "";
  }

  private refuse(
    props: Props,
    message: string,
    suggestion: string,
    kind: Diagnostic["kind"] = "field",
  ): void {
    this.context.findings.add({ kind, message, suggestion, ...this.context.placeOf(props) });
  }

  private checkKit(name: KitName, props: Props): boolean {
    const complaints = checkProps(name, props);
    if (name !== "KPI" && (!("data" in props) || !isRows(props.data ?? []))) {
      const suggestion = 'pass data={load_dataframe("name")}, or rows made from it';
      complaints.push({ message: `${name} needs data: an array of row objects`, suggestion });
    } else if (name !== "KPI" && name !== "DataTable" && complaints.length === 0) {
      const counts = /^count$/i.test(String(props.aggregate));
      const hasY =
        name === "Heatmap"
          ? "yField" in props
          : counts || ["yField", "series", "valueField"].some((prop) => prop in props);
      if (!("xField" in props || "nameField" in props) || !hasY) {
        const columns = listOf(Object.keys((props.data as Row[] | null)?.[0] ?? {}));
        complaints.push({
          message: `${name} needs xField and yField`,
          suggestion: `name two of the columns ${columns}`,
        });
      }
    }
    for (const { message, suggestion } of complaints) this.refuse(props, message, suggestion);
    return complaints.length === 0;
  }

  /** Until its data has loaded, a chart may be given nothing. */
  private checkDefined(name: KitName, props: Props): void {
    for (const prop of ["data", "xField", "yField"]) {
      if (prop in props && props[prop] === undefined && (props.data as Row[] | null)?.length !== 0)
        this.refuse(props, `the ${prop} of ${name} is undefined`, "look for a wrong name");
    }
  }

  private checkTile(props: Props, moment: Moment): void {
    const { value } = props;
    const hasRows = this.context.data.frames.every(({ rows }) => rows.length > 0);
    for (const prop of moment === "opening" && hasRows ? ["value", "change", "delta"] : []) {
      const figure = props[prop];
      const isLost =
        typeof figure === "number" ? !Number.isFinite(figure) : prop === "value" && figure === undefined;
      if (!isLost) continue;
      const { suggestion } = describeFlaw(String(figure).replace("-", ""), "");
      this.refuse(
        props,
        `the ${prop} of KPI is ${figure}`,
        `${suggestion}; null stands for no figure`,
        "render",
      );
    }
    if (typeof value === "string" && toNumber(value) !== null && formatNameOf(props) === "percent")
      this.refuse(
        props,
        `the value "${value}" is text, so it may be a fraction or a percentage`,
        "pass the fraction as a number",
      );
  }

  private checkValues({ name, role, props, rows }: Field, values: unknown[], moment: Moment): void {
    const isNoNumber = (value: unknown) =>
      value !== null &&
      value !== undefined &&
      value !== "" &&
      !Array.isArray(value) &&
      toNumber(value) === null;
    // An average of no rows is a gap, once a reader has filtered them away.
    const isLost = (value: unknown) =>
      moment === "opening" && typeof value === "number" && !Number.isFinite(value);
    const text =
      role === "measure" ? values.find((value) => typeof value !== "number" && isNoNumber(value)) : undefined;
    const lost = values.find(isLost);
    if (text !== undefined) {
      const none = values.every((value) => toNumber(value) === null);
      this.refuse(
        props,
        `"${name}" holds ${none ? "no numbers" : "values that aren't numbers"}, such as "${truncate(String(text), 40)}"`,
        "a measure takes plain numbers, and format sets how they look; yField is the measure also when bars are horizontal",
      );
    } else if (lost !== undefined) {
      this.refuse(
        props,
        `"${name}" holds ${lost}`,
        "look for a division by zero or a wrong name; use null where there is no value",
      );
    } else if (
      moment === "opening" &&
      rows.length > 0 &&
      rows.every((row) => name in row && row[name] === undefined)
    ) {
      this.refuse(
        props,
        `"${name}" is undefined in every row`,
        "look for a wrong name where these rows are made",
      );
    } else if (role === "measure") {
      // The kit's charts aren't drawn in the trial, so their own formats would go untried.
      const shown = values.slice(0, 50).map((value) => formatValue(toNumber(value), props));
      const word = this.context.flawIn(shown.join());
      if (word)
        this.context.findings.add({ ...describeFlaw(word, "its format"), ...this.context.placeOf(props) });
    } else {
      const isChart = role === "label" && !("columns" in props);
      for (const value of new Set(values)) {
        const isText =
          typeof value === "string" || value instanceof Date || (isChart && value instanceof Object);
        const word = isText ? this.context.flawIn(String(value)) : undefined;
        if (word)
          this.context.findings.add({
            ...describeFlaw(word, `the column "${name}"`),
            ...this.context.placeOf(props),
          });
      }
    }
  }

  /** The page has only a table's first rows, and a reader can turn to the rest. */
  private checkRenderers(props: Props): void {
    const rows = isRows(props.data) ? props.data.slice(0, maxRenderedRows) : [];
    for (const column of (props.columns ?? []) as ColumnOption[]) {
      const [render, field = ""] = [typeof column === "object" && rendererOf(column), fieldOf(column)];
      for (const row of render ? rows : []) {
        const word = render && this.context.flawIn(textIn(render(row[field], row)));
        if (word)
          this.context.findings.add({ ...describeFlaw(word, "a cell"), ...this.context.placeOf(props) });
      }
    }
  }
}
