/** Axes and tooltips that the bar, line, area and scatter charts share. */
import { Tooltip } from "recharts";
import { type Formatting, formatTick, formatValue } from "./format";
import { type PanelProps, Tip } from "./panel";
import { scaleFor } from "./scale";
import type { Plot, Point, SeriesProps } from "./series";

export interface CartesianProps extends SeriesProps, PanelProps {
  height?: number;
  xLabel?: string;
  yLabel?: string;
}

export const defaultHeight = 280;
export const margin = { top: 10, right: 12, bottom: 0, left: 0 };
export const bareAxis = { axisLine: false, tickLine: false, tickMargin: 6 } as const;

/** An estimate of a label's width in pixels. East Asian characters are twice as wide as others. */
export function textWidth(text: string): number {
  return [...text].reduce((width, letter) => width + (letter > "\u2e7f" ? 12.5 : 6.7), 0);
}

/** An axis that spans `values` with at most about `room` steps. */
export function valueAxis(how: Formatting, values: (number | null)[], room = 6) {
  const tickFormatter = (value: number) => formatTick(value, how);
  return { ...bareAxis, ...scaleFor(values, room), type: "number", interval: 0, tickFormatter } as const;
}

/** The values that a plot's marks reach. */
export function reach({ points }: Plot, stacked: boolean | undefined): (number | null)[] {
  if (!stacked) return points.flatMap(({ values }) => values);
  const side = (values: Point["values"], pick: typeof Math.min) =>
    values.reduce<number>((sum, value) => sum + pick(0, value ?? 0), 0);
  return points.flatMap(({ values }) => [side(values, Math.min), side(values, Math.max)]);
}

export function AxisTitle({ axis, children }: { axis: "x" | "y"; children: string | undefined }) {
  return children ? <div className={`gb-axis-title gb-axis-${axis}`}>{children}</div> : null;
}

export function PlotTooltip({ plot }: { plot: Plot }) {
  return (
    <Tooltip
      isAnimationActive={false}
      content={({ payload }) => {
        const point = payload[0]?.payload as Point | undefined;
        if (!point) return null;
        const lines = plot.series.map((series, slot) => ({
          ...series,
          value: formatValue(point.values[slot], plot.how),
        }));
        return <Tip heading={plot.label(point)} lines={lines} />;
      }}
    />
  );
}
