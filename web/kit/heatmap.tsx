import { useMemo } from "react";
import { tickFormat } from "./dates";
import { type Formatting, formatShort, formatValue, type Row, toNumber } from "./format";
import { Measured, Panel, type PanelProps } from "./panel";
import { type Aggregate, aggregateNote, buildPlot, Tally } from "./series";

export interface HeatmapProps extends PanelProps, Formatting {
  data?: Row[] | null;
  xField?: string;
  yField?: string;
  /** By default the first other column of numbers; with none, rows are counted. */
  valueField?: string;
  aggregate?: Aggregate;
  color?: string;
}

const maxSide = 60;

function side(data: Row[], field: string, notes: string[]) {
  const { points, label, kind } = buildPlot({ data, xField: field });
  if (points.length > maxSide)
    notes.push(`First ${maxSide} of ${formatValue(points.length)} values of ${field}`);
  const shortDate = kind === "time" ? tickFormat(points.map(({ x }) => x)) : undefined;
  return points
    .slice(0, maxSide)
    .map((point) => ({ key: String(point.raw), label: shortDate?.(point.x) ?? label(point) }));
}

function tabulate(props: HeatmapProps) {
  const { xField = "", yField = "" } = props;
  const data = props.data ?? [];
  const first = data[0] ?? {};
  const field =
    props.valueField ??
    Object.keys(first).find((key) => key !== xField && key !== yField && typeof first[key] === "number");
  const how = field ? (props.aggregate ?? "sum") : "count";
  const tallies = new Map<string, Tally>();
  for (const row of data) {
    const key = `${row[xField] ?? null}\n${row[yField] ?? null}`;
    const tally = tallies.get(key) ?? new Tally();
    tallies.set(key, tally);
    tally.add(field && how !== "count" ? toNumber(row[field]) : 1);
  }
  const notes = tallies.size < data.length ? [aggregateNote(how, data.length)] : [];
  const columns = side(data, xField, notes);
  const rows = side(data, yField, notes).map((row) => ({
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
  const { columns, rows, notes, empty, low, high } = useMemo(() => tabulate(props), [props]);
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
    // Names must all be shown, on their side if need be; hours and dates can be skipped.
    const upright = longest(columns) > cell && columns.length <= 12 && longest(columns) > 50;
    const every = upright ? 1 : Math.ceil(longest(columns) / cell);
    return (
      <table className="gb-heatmap">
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
                    {value !== null && cell > 42 && formatShort(value, props)}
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
      <Measured>{grid}</Measured>
      <div className="gb-scale">
        {formatShort(low, props)}
        <i style={{ background: `linear-gradient(to right in oklab, ${scale.join(",")})` }} />
        {formatShort(high, props)}
      </div>
    </Panel>
  );
}
