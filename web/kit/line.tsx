import { useId } from "react";
import { Area, CartesianGrid, ComposedChart, Line, XAxis, YAxis } from "recharts";
import {
  AxisTitle,
  bareAxis,
  type CartesianProps,
  defaultHeight,
  margin,
  PlotTooltip,
  reach,
  valueAxis,
} from "./axes";
import { calendarTicks, tickFormat } from "./dates";
import { formatTick, formatValue, truncate } from "./format";
import { formattingFor } from "./identifiers";
import { Legend, Measured, Panel } from "./panel";
import { scaleFor, spaced } from "./scale";
import { buildPlot, type Plot, thin } from "./series";
import { useDerived } from "./settings";

/** About as many points as a wide chart has pixels. */
const maxPoints = 1200;
/** Up to this many points, each is marked and may have a tick. */
const fewPoints = 31;

function thinnedPlot(props: CartesianProps): Plot {
  const plot = buildPlot(props);
  const points = thin(plot.points, Math.max(100, maxPoints / 2 / plot.series.length));
  if (points.length < plot.points.length)
    plot.notes.push(`Highs and lows of ${formatValue(plot.points.length)} points`);
  return { ...plot, points };
}

function positionAxis({ kind, points, label }: Plot, field: string, width: number) {
  const positions = points.map(({ x }) => x);
  const domain = [positions[0] ?? 0, positions.at(-1) ?? 0] as const;
  const few = positions.length <= fewPoints;
  if (kind === "time") {
    // Where points crowd together, Recharts drops labels all along the axis.
    const gaps = positions.slice(1).map((x, at) => x - (positions[at] ?? x));
    const calendar = calendarTicks(...domain);
    const atPoints = few && (Math.max(...gaps) <= 5 * Math.min(...gaps) || calendar.length < 2);
    const ticks = spaced(atPoints ? positions : calendar, width);
    return { type: "number", domain, ticks, tickFormatter: tickFormat(ticks) } as const;
  }
  if (kind === "number") {
    const round = scaleFor([...domain], width / 80).ticks.filter((x) => x >= domain[0] && x <= domain[1]);
    const how = formattingFor(field, positions);
    // A whole number of four digits is no shorter in any other form.
    const tickFormatter = (x: number) =>
      Number.isInteger(x) && Math.abs(x) < 10_000 ? String(x) : formatTick(x, how);
    return { type: "number", domain, ticks: few ? positions : round, tickFormatter } as const;
  }
  const labels = new Map(points.map((point) => [point.x, truncate(label(point), 16)]));
  return {
    type: "category",
    ticks: spaced(positions, width),
    tickFormatter: (x: number) => labels.get(x) ?? "",
  } as const;
}

function Trend({ filled, props }: { filled: boolean; props: CartesianProps }) {
  const plot = useDerived(thinnedPlot, props);
  const id = useId();
  const { points, series } = plot;
  const marks = series.map(({ label, color }, slot) => {
    const line = {
      name: label,
      dataKey: `values[${slot}]`,
      stroke: color,
      strokeWidth: points.length > 200 ? 1.25 : 2,
      type: "linear",
      // In long data each series may have its own x values, which are no gaps in the others.
      connectNulls: Boolean(props.seriesField),
      dot: points.length <= (filled ? 1 : fewPoints) && { r: 2.5, fill: color, strokeWidth: 0 },
      activeDot: { r: 4.5, fill: color, stroke: "var(--card)", strokeWidth: 2 },
      isAnimationActive: false,
    } as const;
    if (!filled) return <Line key={label} {...line} />;
    if (props.stacked) return <Area key={label} {...line} stackId="all" fill={color} fillOpacity={0.35} />;
    return <Area key={label} {...line} fill={`url(#${id}${slot})`} fillOpacity={1} />;
  });
  return (
    <Panel {...props} empty={points.length === 0} notes={plot.notes}>
      <Legend series={series} />
      <AxisTitle axis="y">{props.yLabel}</AxisTitle>
      <Measured>
        {(width) => (
          <ComposedChart data={points} width={width} height={props.height ?? defaultHeight} margin={margin}>
            <defs>
              {series.map(({ label, color }, slot) => (
                <linearGradient key={label} id={`${id}${slot}`} x2="0" y2="1">
                  <stop stopColor={color} stopOpacity={0.28} />
                  <stop offset="1" stopColor={color} stopOpacity={0.02} />
                </linearGradient>
              ))}
            </defs>
            <CartesianGrid vertical={false} />
            <XAxis
              {...bareAxis}
              {...positionAxis(plot, props.xField ?? "", width)}
              dataKey="x"
              interval="equidistantPreserveStart"
              minTickGap={18}
              padding={{ left: 14, right: 14 }}
            />
            <YAxis
              {...valueAxis(plot.how, [filled ? 0 : null, ...reach(plot, filled && props.stacked)])}
              width="auto"
            />
            <PlotTooltip plot={plot} />
            {marks}
          </ComposedChart>
        )}
      </Measured>
      <AxisTitle axis="x">{props.xLabel}</AxisTitle>
    </Panel>
  );
}

export function LineChart(props: CartesianProps) {
  return <Trend props={props} filled={false} />;
}

export function AreaChart(props: CartesianProps) {
  return <Trend props={props} filled />;
}
