/** Turns rows into what a chart draws: one point for each x, with a value for each series. */
import { formatDate, parseDate, precisionOf } from "./dates";
import { type Formatting, formatValue, humanize, missing, type Row, toNumber } from "./format";
import { formattingFor } from "./identifiers";
import { type Aggregate, aggregates } from "./options";
import { aggregateNote, largest, Tally } from "./tally";

export interface SeriesOption {
  field: string;
  label?: string;
  name?: string;
  color?: string;
}

export interface SeriesProps extends Formatting {
  data?: Row[] | null;
  xField?: string;
  yField?: string | string[];
  series?: (string | SeriesOption)[];
  /** A column whose values each become a series. */
  seriesField?: string;
  /** How rows with the same x are combined. */
  aggregate?: string;
  stacked?: boolean;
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
  /** The rows at this x, including those of series that are left out. */
  tallies: (Tally | undefined)[];
}

export interface Plot {
  kind: "time" | "number" | "category";
  aggregate: Aggregate;
  /** How to show the values. */
  how: Formatting;
  series: Series[];
  points: Point[];
  label: (point: Point) => string;
  /** What the reader should know about how rows became marks. */
  notes: string[];
}

const paletteSize = 10;
const maxSeries = 20;

export const otherColor = "var(--chart-other)";

export function colorAt(index: number, { color, colors }: Pick<SeriesProps, "color" | "colors">): string {
  if (colors?.length) return colors[index % colors.length] ?? "";
  return index === 0 && color ? color : `var(--chart-${(index % paletteSize) + 1})`;
}

export function measuresOf({ yField, series }: SeriesProps): SeriesOption[] {
  const listed = Array.isArray(series) && series.length > 0 ? series : [yField ?? []].flat();
  return listed.map((entry) => (typeof entry === "string" ? { field: entry } : entry));
}

/** Two dates of the same time are one value. */
export function keyOf(cell: unknown): unknown {
  return cell instanceof Date ? cell.getTime() : (cell ?? null);
}

export function labelOf(cell: unknown): string {
  return cell instanceof Date ? formatValue(cell) : String(cell ?? missing);
}

interface Group {
  name: string;
  /** Where each measure's tally is, among a point's. */
  slots: number[];
}

function tallyRows({ data, xField = "", seriesField }: SeriesProps, fields: string[], counting: boolean) {
  const groups = new Map<unknown, Group>();
  const points = new Map<unknown, Point>();
  let combined = false;
  for (const row of data ?? []) {
    const raw = row[xField] ?? null;
    const point = points.get(keyOf(raw)) ?? { x: Number.NaN, raw, values: [], tallies: [] };
    points.set(keyOf(raw), point);
    const name = seriesField ? row[seriesField] : "";
    const group = groups.get(keyOf(name)) ?? {
      name: labelOf(name),
      slots: fields.map((_, index) => groups.size * fields.length + index),
    };
    groups.set(keyOf(name), group);
    group.slots.forEach((slot, index) => {
      combined ||= slot in point.tallies;
      point.tallies[slot] ??= new Tally();
      point.tallies[slot].add(counting ? 1 : toNumber(row[fields[index] ?? ""]));
    });
  }
  return { groups: [...groups.values()], points: [...points.values()], combined };
}

/** The tallies of each slot, over all points. A point's are sparse, so this is as quick as the rows are few. */
function talliesBySlot(points: Point[]): Tally[][] {
  const bySlot: Tally[][] = [];
  for (const { tallies } of points) {
    for (const [slot, tally] of Object.entries(tallies)) {
      if (tally && !bySlot[Number(slot)]?.push(tally)) bySlot[Number(slot)] = [tally];
    }
  }
  return bySlot;
}

export function buildPlot(props: SeriesProps): Plot {
  const { seriesField } = props;
  const measures = measuresOf(props);
  const aggregate = measures.length === 0 ? "count" : (aggregates.read(props.aggregate) ?? "sum");
  if (measures.length === 0) measures.push({ field: "", label: "Count" });
  const fields = measures.map(({ field }) => field);
  const { groups, points, combined } = tallyRows(props, fields, aggregate === "count");
  const notes = combined ? [aggregateNote(aggregate, props.data?.length ?? 0)] : [];

  const bySlot = groups.length > maxSeries ? talliesBySlot(points) : [];
  const [kept, rest] = largest(groups, maxSeries, ({ slots }) =>
    Tally.of(slots.flatMap((slot) => bySlot[slot] ?? [])).result(aggregate),
  );
  const series = kept
    .flatMap(({ name }) => measures.map((measure) => ({ measure, name })))
    .map(({ measure, name }, index) => {
      const own = measure.label ?? measure.name ?? humanize(measure.field);
      const label = !seriesField ? own : measures.length > 1 ? `${name}: ${own}` : name;
      return { label, color: (!seriesField && measure.color) || colorAt(index, props) };
    });
  const slots = kept.flatMap((group) => group.slots);
  for (const point of points)
    point.values = slots.map((slot) => point.tallies[slot]?.result(aggregate) ?? null);

  if (rest.length > 0) notes.push(`Largest ${maxSeries} of ${formatValue(groups.length)} series`);
  // A stack's height is read as the whole, so nothing may be missing from it.
  if (rest.length > 0 && props.stacked) {
    series.push({ label: `Other (${formatValue(rest.length)})`, color: otherColor });
    for (const { values, tallies } of points) {
      const others = Object.entries(tallies).filter(([slot]) => !slots.includes(Number(slot)));
      values.push(Tally.of(others.map(([, tally]) => tally)).result(aggregate));
    }
  }
  const picked = aggregate === "min" || aggregate === "max" || (!combined && aggregate !== "count");
  const how = picked
    ? formattingFor(
        fields[0] ?? "",
        points.slice(0, 500).flatMap(({ values }) => values),
        props,
      )
    : props;
  return { aggregate, how, series, notes, ...placeOnAxis(points, notes) };
}

/** Dates and numbers go in their own order; anything else keeps the order of the rows. */
function placeOnAxis(points: Point[], notes: string[]): Pick<Plot, "kind" | "points" | "label"> {
  const known = points.filter(({ raw }) => raw !== null);
  const isNumber = typeof known[0]?.raw === "number";
  const ordered = known.every((point) => {
    const { raw } = point;
    point.x = (isNumber ? typeof raw === "number" && raw : parseDate(raw)?.time) as number;
    return Number.isFinite(point.x);
  });
  if (known.length === 0 || !ordered) {
    for (const [index, point] of points.entries()) point.x = index;
    return { kind: "category", points, label: ({ raw }) => labelOf(raw) };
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

/** The aggregate of all the rows behind some points. */
export function overall(points: Point[], { aggregate }: Plot): number | null {
  return Tally.of(points.flatMap(({ tallies }) => Object.values(tallies))).result(aggregate);
}

/** Orders points by their size, with empty ones last. */
export function ranked(plot: Plot, direction: "asc" | "desc"): Point[] {
  const sign = direction === "asc" ? 1 : -1;
  return plot.points
    .map((point) => ({ point, rank: sign * (overall([point], plot) ?? sign * Number.MAX_VALUE) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ point }) => point);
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
