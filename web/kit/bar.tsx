import { Bar, CartesianGrid, BarChart as Chart, LabelList, XAxis, YAxis } from "recharts";
import {
  AxisTitle,
  bareAxis,
  type CartesianProps,
  defaultHeight,
  margin,
  PlotTooltip,
  reach,
  textWidth,
  valueAxis,
} from "./axes";
import { tickFormat } from "./dates";
import { formatShort, formatValue, truncate } from "./format";
import { directions } from "./options";
import { Legend, Measured, Panel } from "./panel";
import { spaced } from "./scale";
import { buildPlot, type Plot, type Point, ranked, thin } from "./series";
import { useDerived } from "./settings";

export interface BarProps extends CartesianProps {
  /** By default, bars lie down when their labels wouldn't fit beneath them. */
  horizontal?: boolean;
  sort?: string | boolean;
  /** Shows only this many bars: the largest, or the smallest if they ascend. */
  limit?: number;
}

const maxCategories = 40;
const maxBars = 400;

function selectBars(props: BarProps): Plot {
  const plot = buildPlot(props);
  const all = plot.points.length;
  const limit = props.limit ?? (plot.kind === "category" ? maxCategories : Infinity);
  const sort = directions.read(props.sort) ?? "none";
  if (sort !== "none" || all > limit) {
    plot.kind = "category";
    plot.points = ranked(plot, sort === "asc" ? "asc" : "desc").slice(0, Math.min(limit, maxBars));
    if (plot.points.length < all)
      plot.notes.push(
        `${sort === "asc" ? "Smallest" : "Largest"} ${plot.points.length} of ${formatValue(all)}`,
      );
  } else if (all > maxBars) {
    plot.points = thin(plot.points, maxBars / 2 / plot.series.length);
    if (plot.points.length < all) plot.notes.push(`Highs and lows of ${formatValue(all)} bars`);
  }
  return plot;
}

function Bars({ plot, width, props }: { plot: Plot; width: number; props: BarProps }) {
  const { points, series } = plot;
  const shortDate = plot.kind === "time" ? tickFormat(points.map(({ x }) => x)) : undefined;
  const labels = points.map((point) => shortDate?.(point.x) ?? plot.label(point));
  const widest = Math.max(...labels.map(textWidth));
  const band = (width - 60) / points.length;
  // Short labels, such as months, can be skipped without losing the reader.
  const horizontal = props.horizontal ?? (plot.kind === "category" && widest > band - 6 && widest > 30);
  const abreast = props.stacked ? 1 : series.length;
  const gutter = Math.min(widest + 14, width * 0.4);
  const height = horizontal
    ? Math.max(props.height ?? 0, points.length * (abreast * 14 + 18) + 40)
    : (props.height ?? defaultHeight);
  const showValues = series.length === 1 && (horizontal || band > 48);

  const fit = (label: string) =>
    horizontal ? truncate(label, Math.floor((label.length * (gutter - 13)) / textWidth(label))) : label;
  const amounts = valueAxis(
    plot.how,
    [0, ...reach(plot, props.stacked)],
    horizontal ? (width - gutter) / 100 : 6,
  );
  // A negative bar's value stands past its end, where the categories' labels are.
  const room = showValues && amounts.domain[0] < 0 ? (horizontal ? 48 : 16) : 0;
  const categories = {
    ...bareAxis,
    type: "category",
    dataKey: (point: Point) => points.indexOf(point),
    // A no-break space keeps Recharts from wrapping a label that already fits.
    tickFormatter: (index: number) => fit(labels[index] ?? "").replaceAll(" ", "\u00a0"),
  } as const;
  return (
    <Chart
      data={points}
      width={width}
      height={height}
      layout={horizontal ? "vertical" : "horizontal"}
      margin={
        horizontal ? { ...margin, top: 0, right: showValues ? 48 : 20 } : { ...margin, top: 18, right: 4 }
      }
      barCategoryGap="18%"
      barGap={2}
      stackOffset="sign"
    >
      <CartesianGrid horizontal={!horizontal} vertical={horizontal} syncWithTicks />
      {horizontal ? (
        <XAxis {...amounts} padding={{ left: room }} />
      ) : (
        <XAxis
          {...categories}
          ticks={spaced([...points.keys()], width * 2)}
          interval="equidistantPreserveStart"
          minTickGap={8}
        />
      )}
      {horizontal ? (
        <YAxis {...categories} width={gutter} interval={0} />
      ) : (
        <YAxis {...amounts} width="auto" padding={{ bottom: room }} />
      )}
      <PlotTooltip plot={plot} />
      {series.map(({ label, color }, slot) => (
        <Bar
          key={label}
          name={label}
          dataKey={`values[${slot}]`}
          fill={color}
          stroke="none"
          {...(props.stacked && { stackId: "all" })}
          radius={props.stacked ? 0 : horizontal ? [0, 3, 3, 0] : [3, 3, 0, 0]}
          maxBarSize={horizontal ? 26 : 64}
          isAnimationActive={false}
        >
          {showValues && (
            <LabelList
              className="gb-value"
              position={horizontal ? "right" : "top"}
              formatter={(value) => (typeof value === "number" ? formatShort(value, plot.how) : "")}
            />
          )}
        </Bar>
      ))}
    </Chart>
  );
}

export function BarChart(props: BarProps) {
  const plot = useDerived(selectBars, props);
  return (
    <Panel {...props} empty={plot.points.length === 0} notes={plot.notes}>
      <Legend series={plot.series} />
      <AxisTitle axis="y">{props.yLabel}</AxisTitle>
      <Measured>{(width) => <Bars plot={plot} width={width} props={props} />}</Measured>
      <AxisTitle axis="x">{props.xLabel}</AxisTitle>
    </Panel>
  );
}
