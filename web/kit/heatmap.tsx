import { tickFormat } from "./dates";
import { type Formatting, formatShort, formatValue, type Row, toNumber } from "./format";
import { aggregates } from "./options";
import { Measured, Panel, type PanelProps } from "./panel";
import { buildPlot, keyOf, overall } from "./series";
import { useDerived } from "./settings";
import { aggregateNote, largest, Tally } from "./tally";

export interface HeatmapProps extends PanelProps, Formatting {
  data?: Row[] | null;
  xField?: string;
  yField?: string;
  /** By default the first other column of numbers; with none, rows are counted. */
  valueField?: string;
  aggregate?: string;
  color?: string;
}

const maxSide = 60;

/** The narrowest column over which a label can stand on end. */
const minCell = 14;

export function valueFieldOf({ data, xField, yField, valueField }: HeatmapProps): string | undefined {
  const holdsNumbers = (key: string) => typeof data?.find((row) => row[key] !== null)?.[key] === "number";
  return (
    valueField ??
    Object.keys(data?.[0] ?? {}).find((key) => key !== xField && key !== yField && holdsNumbers(key))
  );
}

function side(data: Row[], field: string, measure: string | undefined, aggregate: string, notes: string[]) {
  const plot = buildPlot({ data, xField: field, aggregate, ...(measure && { yField: measure }) });
  const { points, label, kind } = plot;
  const ordered = kind !== "category";
  const kept = ordered
    ? points.slice(0, maxSide)
    : largest(points, maxSide, (point) => overall([point], plot))[0];
  if (kept.length < points.length)
    notes.push(
      `${ordered ? "First" : "Largest"} ${maxSide} of ${formatValue(points.length)} values of ${field}`,
    );
  if (ordered && data.some((row) => keyOf(row[field]) === null))
    notes.push(`Rows with no ${field} are left out`);
  const shortDate = kind === "time" ? tickFormat(points.map(({ x }) => x)) : undefined;
  return kept.map((point) => ({
    key: String(keyOf(point.raw)),
    label: shortDate?.(point.x) ?? label(point),
    ordered,
  }));
}

function tabulate(props: HeatmapProps) {
  const { xField = "", yField = "" } = props;
  const data = props.data ?? [];
  const field = valueFieldOf(props);
  const how = field ? (aggregates.read(props.aggregate) ?? "sum") : "count";
  const tallies = new Map<string, Tally>();
  for (const row of data) {
    const key = `${keyOf(row[xField])}\n${keyOf(row[yField])}`;
    const tally = tallies.get(key) ?? new Tally();
    tallies.set(key, tally);
    tally.add(field && how !== "count" ? toNumber(row[field]) : 1);
  }
  const notes = tallies.size < data.length ? [aggregateNote(how, data.length)] : [];
  if (field && !props.valueField && how !== "count") notes.push(`Shaded by ${field}`);
  const columns = side(data, xField, field, how, notes);
  const rows = side(data, yField, field, how, notes).map((row) => ({
    ...row,
    values: columns.map(({ key }) => tallies.get(`${key}\n${row.key}`)?.result(how) ?? null),
  }));
  const values = rows.flatMap((row) => row.values).filter((value) => value !== null);
  return {
    columns,
    rows,
    notes,
    empty: values.length === 0,
    low: Math.min(...values),
    high: Math.max(...values),
  };
}

export function Heatmap(props: HeatmapProps) {
  const { columns, rows, notes, empty, low, high } = useDerived(tabulate, props);
  const diverging = low < 0 && high > 0;
  const shade = (value: number) => {
    const strength = diverging ? Math.abs(value) / Math.max(high, -low) : (value - low) / (high - low || 1);
    const hue = diverging && value < 0 ? "var(--heat-low)" : (props.color ?? "var(--heat)");
    return {
      background: `color-mix(in oklab, ${hue} ${Math.round(6 + strength * 94)}%, var(--card))`,
      ...(strength > 0.62 && { color: "white" }),
    };
  };
  const scale = [low, ...(diverging ? [0] : []), high].map((value) => shade(value).background);
  const longest = (labelled: { label: string }[]) =>
    Math.max(...labelled.map(({ label }) => label.length)) * 6.7 + 10;

  const grid = (width: number) => {
    const gutter = Math.min(longest(rows) + 10, width * 0.3);
    const cell = (width - gutter) / columns.length;
    // Every column is labelled, on end if need be. Where even that has no room, hours and dates
    // are skipped, and names make the table scroll.
    const skips = cell < minCell && columns[0]?.ordered;
    const upright = !skips && longest(columns) - 6 > cell;
    const every = skips ? Math.ceil(longest(columns) / cell) : 1;
    return (
      <table
        className="gb-heatmap"
        style={skips ? undefined : { minWidth: gutter + minCell * columns.length }}
      >
        <thead>
          <tr>
            <td style={{ width: gutter }} />
            {columns.map(({ key, label }, index) => (
              <th key={key} scope="col" aria-label={label} data-upright={upright || undefined}>
                {index % every === 0 && <span>{label}</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.key}>
              <th scope="row" title={row.label}>
                {row.label}
              </th>
              {columns.map(({ key, label }, index) => {
                const value = row.values[index] ?? null;
                return (
                  <td
                    key={key}
                    style={value === null ? undefined : shade(value)}
                    title={`${row.label}, ${label}: ${formatValue(value, props)}`}
                  >
                    {value !== null && cell > 42 && <bdi>{formatShort(value, props)}</bdi>}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    );
  };
  return (
    <Panel {...props} empty={empty} notes={notes}>
      <Measured>{(width) => <div className="gb-scroll">{grid(width)}</div>}</Measured>
      <div className="gb-scale" dir="ltr">
        {formatShort(low, props)}
        <i style={{ background: `linear-gradient(to right in oklab, ${scale.join(",")})` }} />
        {formatShort(high, props)}
      </div>
    </Panel>
  );
}
