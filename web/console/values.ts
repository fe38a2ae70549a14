/** A run's result, or a frame's rows. */
import { button, make, note } from "./dom";
import { format, Literal, type Value } from "./json";

type Row = Map<string, Value>;

const pageRows = 100;
const isNull = (value?: Value) => value instanceof Literal && value.text === "null";
const isNumber = (value?: Value) => value instanceof Literal && /^[-\d]/.test(value.text);
const asText = (value: Value) => (typeof value === "string" ? value : format(value));

/** The columns are every key that any row has, unless they are given. */
export function table(
  rows: Row[],
  names = [...new Set(rows.flatMap((row) => [...row.keys()]))],
): HTMLElement {
  const columns = names.map((name) => ({
    name,
    align: rows.some((row) => isNumber(row.get(name))) ? "right" : "",
  }));
  const cell = (value: Value | undefined, align: string) =>
    make("td", { className: isNull(value) ? `${align} null` : align }, value !== undefined && asText(value));
  const head = make("tr", {}, ...columns.map(({ name, align }) => make("th", { className: align }, name)));
  const body = make("tbody", {});
  const more = button("", showMore);
  function showMore(): void {
    for (const row of rows.slice(body.rows.length, body.rows.length + pageRows))
      body.append(make("tr", {}, ...columns.map(({ name, align }) => cell(row.get(name), align))));
    more.textContent = `Show more of ${rows.length.toLocaleString()} rows`;
    more.hidden = body.rows.length === rows.length;
  }
  showMore();
  return make("div", { className: "scroll" }, make("table", {}, make("thead", {}, head), body), more);
}

export function showValue(value: Value): HTMLElement {
  const isRecords =
    Array.isArray(value) && value.every((row) => row instanceof Map) && value.some((row) => row.size);
  return isRecords ? table(value) : make("pre", {}, asText(value) || '""');
}

function holdsNull(value: Value): boolean {
  return value instanceof Map || Array.isArray(value) ? [...value.values()].some(holdsNull) : isNull(value);
}

/** JSON has only null for all that is missing or not finite, so the result's type says which it was. */
function nameOfNull(type: string): string {
  if (/^(float|number|longdouble|Decimal)/.test(type)) return "NaN or infinity";
  return { NAType: "<NA>", NaTType: "NaT", datetime64: "NaT", timedelta64: "NaT" }[type] ?? "null";
}

export function showResult(value: Value, type: string | null): HTMLElement[] {
  if (isNull(value)) return !type || type === "undefined" ? [] : [make("pre", {}, nameOfNull(type))];
  const remarks = holdsNull(value) ? [note("null is a missing value, NaN or infinity.")] : [];
  return [showValue(value), ...remarks];
}
