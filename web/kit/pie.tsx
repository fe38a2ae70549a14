import { useMemo } from "react";
import { PieChart as Chart, Pie, Tooltip } from "recharts";
import { type Formatting, formatShort, formatValue } from "./format";
import { Panel, type PanelProps, Swatch, Tip } from "./panel";
import { buildPlot, colorAt, type SeriesProps, total } from "./series";

export interface PieProps extends SeriesProps, PanelProps, Formatting {
  nameField?: string;
  valueField?: string;
  /** The most slices; the smallest are joined as "Other". */
  limit?: number;
  donut?: boolean;
}

interface Slice {
  name: string;
  value: number;
  fill: string;
}

const diameter = 200;

function slice({ nameField, valueField, limit = 8, ...props }: PieProps) {
  const plot = buildPlot({
    ...(nameField && { xField: nameField }),
    ...(valueField && { yField: valueField }),
    ...props,
  });
  if (plot.points.some((point) => total(point) < 0)) plot.notes.push("Negative values are left out");
  const ranked = plot.points.filter((point) => total(point) > 0).sort((a, b) => total(b) - total(a));
  const rest = ranked.length > limit ? ranked.splice(limit - 1) : [];
  const slices = ranked.map((point, index) => ({
    name: plot.label(point),
    value: total(point),
    fill: colorAt(index, props),
  }));
  if (rest.length > 0) {
    const value = rest.reduce((sum, point) => sum + total(point), 0);
    slices.push({ name: `Other (${formatValue(rest.length)})`, value, fill: "var(--chart-other)" });
  }
  return { slices, notes: plot.notes, whole: slices.reduce((sum, { value }) => sum + value, 0) };
}

export function PieChart(props: PieProps) {
  const { slices, notes, whole } = useMemo(() => slice(props), [props]);
  const donut = props.donut ?? true;
  return (
    <Panel {...props} empty={slices.length === 0} notes={notes}>
      <div className="gb-pie">
        <div className="gb-pie-disc">
          {donut && <div className="gb-pie-total">{formatShort(whole, props)}</div>}
          <Chart width={diameter} height={diameter}>
            <Pie
              data={slices}
              dataKey="value"
              innerRadius={donut ? "66%" : 0}
              outerRadius="100%"
              startAngle={90}
              endAngle={-270}
              stroke="var(--card)"
              strokeWidth={2}
              isAnimationActive={false}
            />
            <Tooltip
              isAnimationActive={false}
              content={({ payload }) => {
                const hovered = payload[0]?.payload as Slice | undefined;
                return (
                  hovered && (
                    <Tip
                      lines={[
                        {
                          label: hovered.name,
                          color: hovered.fill,
                          value: formatValue(hovered.value, props),
                        },
                      ]}
                    />
                  )
                );
              }}
            />
          </Chart>
        </div>
        <ul className="gb-pie-legend">
          {slices.map(({ name, value, fill }) => (
            <li key={name}>
              <Swatch color={fill} />
              <span title={name}>{name}</span>
              <b>{formatShort(value, props)}</b>
              <small>{formatValue(value / whole, { format: "percent" }, 1)}</small>
            </li>
          ))}
        </ul>
      </div>
    </Panel>
  );
}
