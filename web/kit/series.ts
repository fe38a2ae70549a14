/** Turns rows into what a chart draws: one point for each x, with a value for each series. */
import { formatDate, parseDate, precisionOf } from "./dates";
import { formatValue, humanize, missing, type Row, toNumber } from "./format";

export type Aggregate = "sum" | "mean" | "count" | "min" | "max";

export interface SeriesOption {
  field: string;
  label?: string;
  name?: string;
  color?: string;
}

export interface SeriesProps {
  data?: Row[] | null;
  xField?: string;
  yField?: string | string[];
  series?: (string | SeriesOption)[];
  /** A column whose values each become a series. */
  seriesField?: string;
  /** How rows with the same x are combined. */
  aggregate?: Aggregate;
  color?: string;
  colors?: string[];
}

export interface Series {
  label: string;
  color: string;
}

export interface Point {
  /** A time or a number on an ordered axis; otherwise the order of appearance. */
  x: number;
  raw: unknown;
  values: (number | null)[];
}

export interface Plot {
  kind: "time" | "number" | "category";
  series: Series[];
  points: Point[];
  label: (point: Point) => string;
  /** What the reader should know about how rows became marks. */
  notes: string[];
}

const paletteSize = 10;
const maxSeries = 20;

export function colorAt(index: number, { color, colors }: Pick<SeriesProps, "color" | "colors">): string {
  if (colors?.length) return colors[index % colors.length] ?? "";
  return index === 0 && color ? color : `var(--chart-${(index % paletteSize) + 1})`;
}

export class Tally {
  private count = 0;
  private sum = 0;
  private min = Infinity;
  private max = -Infinity;

  add(value: number | null): void {
    if (value === null) return;
    this.count++;
    this.sum += value;
    this.min = Math.min(this.min, value);
    this.max = Math.max(this.max, value);
  }

  result(how: Aggregate): number | null {
    if (how === "count") return this.count;
    if (this.count === 0) return null;
    return how === "min" || how === "max" || how === "sum" ? this[how] : this.sum / this.count;
  }
}

export function aggregateNote(how: Aggregate, rows: number): string {
  return `${humanize(how)} over ${formatValue(rows)} rows`;
}

export function measuresOf({ yField, series }: SeriesProps): SeriesOption[] {
  const listed = Array.isArray(series) && series.length > 0 ? series : [yField ?? []].flat();
  return listed.map((entry) => (typeof entry === "string" ? { field: entry } : entry));
}

export function buildPlot(props: SeriesProps): Plot {
  const { xField = "", seriesField } = props;
  const data = props.data ?? [];
  const measures = measuresOf(props);
  const how = measures.length === 0 ? "count" : (props.aggregate ?? "sum");
  if (measures.length === 0) measures.push({ field: xField, label: "Count" });

  const groups = new Map<unknown, number>();
  const cells = new Map<unknown, { raw: unknown; tallies: Tally[] }>();
  let combined = false;
  for (const row of data) {
    const raw = row[xField] ?? null;
    const key = raw instanceof Date ? raw.getTime() : raw;
    let cell = cells.get(key);
    if (!cell) {
      // An array that starts empty grows to room for seventeen, and there may be one for each row.
      cell = { raw, tallies: new Array<Tally>(measures.length) };
      cells.set(key, cell);
    }
    const name = seriesField ? (row[seriesField] ?? missing) : "";
    const group = groups.get(name) ?? groups.size;
    if (group === groups.size) groups.set(name, group);
    if (group >= maxSeries) continue;
    measures.forEach(({ field }, index) => {
      const slot = group * measures.length + index;
      combined ||= slot in cell.tallies;
      cell.tallies[slot] ??= new Tally();
      cell.tallies[slot].add(how === "count" ? 1 : toNumber(row[field]));
    });
  }

  const series = [...groups.keys()]
    .slice(0, maxSeries)
    .flatMap((group) => measures.map((measure) => ({ measure, group: String(group) })))
    .map(({ measure, group }, index) => {
      const own = measure.label ?? measure.name ?? humanize(measure.field);
      const label = !seriesField ? own : measures.length > 1 ? `${group}: ${own}` : group;
      return { label, color: (!seriesField && measure.color) || colorAt(index, props) };
    });
  const points = [...cells.values()].map(({ raw, tallies }) => ({
    x: Number.NaN,
    raw,
    values: series.map((_, slot) => tallies[slot]?.result(how) ?? null),
  }));
  const notes = combined ? [aggregateNote(how, data.length)] : [];
  if (groups.size > maxSeries) notes.push(`First ${maxSeries} of ${formatValue(groups.size)} series`);
  return { series, notes, ...placeOnAxis(points, notes) };
}

/** Dates and numbers go in their own order; anything else keeps the order of the rows. */
function placeOnAxis(points: Point[], notes: string[]): Pick<Plot, "kind" | "points" | "label"> {
  const known = points.filter(({ raw }) => raw !== null);
  const isNumber = typeof known[0]?.raw === "number";
  const ordered = known.every((point) => {
    point.x = (isNumber ? toNumber(point.raw) : parseDate(point.raw)?.time) ?? Number.NaN;
    return !Number.isNaN(point.x);
  });
  if (known.length === 0 || !ordered) {
    for (const [index, point] of points.entries()) point.x = index;
    return { kind: "category", points, label: ({ raw }) => String(raw ?? missing) };
  }
  if (known.length < points.length) notes.push("Rows with no position on the axis are left out");
  known.sort((a, b) => a.x - b.x);
  if (isNumber) {
    const label = ({ x }: Point) => (Number.isInteger(x) ? String(x) : formatValue(x));
    return { kind: "number", points: known, label };
  }
  const precision = precisionOf(known.map(({ x }) => x));
  return { kind: "time", points: known, label: ({ x }) => formatDate(x, precision) };
}

export function total({ values }: Point): number {
  return values.reduce<number>((sum, value) => sum + (value ?? 0), 0);
}

/** Keeps each series' highest and lowest point in each of `buckets` stretches, so that no peak is lost. */
export function thin(points: Point[], buckets: number): Point[] {
  const size = Math.ceil(points.length / buckets);
  if (size <= 2) return points;
  const kept = new Set([points[0], points.at(-1)]);
  for (let start = 0; start < points.length; start += size) {
    const stretch = points.slice(start, start + size);
    stretch[0]?.values.forEach((_, slot) => {
      kept.add(
        stretch.reduce((a, b) => ((b.values[slot] ?? -Infinity) > (a.values[slot] ?? -Infinity) ? b : a)),
      );
      kept.add(
        stretch.reduce((a, b) => ((b.values[slot] ?? Infinity) < (a.values[slot] ?? Infinity) ? b : a)),
      );
    });
  }
  return points.filter((point) => kept.has(point));
}
