import { PieChart as Chart, Pie, Tooltip } from "recharts";
import { formatShort, formatValue, humanize } from "./format";
import { Measured, Panel, type PanelProps, Swatch, Tip } from "./panel";
import { buildPlot, colorAt, otherColor, overall, ranked, type SeriesProps } from "./series";
import { useDerived } from "./settings";
import { addsUp } from "./tally";

export interface PieProps extends SeriesProps, PanelProps {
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
  const points = ranked(plot, "desc").map((point) => ({ point, value: overall([point], plot) ?? 0 }));
  if (points.some(({ value }) => value < 0)) plot.notes.push("Negative values are left out");
  const drawn = points.filter(({ value }) => value > 0);
  const rest = drawn.length > limit ? drawn.splice(limit - 1).map(({ point }) => point) : [];
  const slices = drawn.map(({ point, value }, index) => ({
    name: plot.label(point),
    value,
    fill: colorAt(index, props),
  }));
  if (rest.length > 0) {
    slices.push({
      name: `Other (${formatValue(rest.length)})`,
      value: overall(rest, plot) ?? 0,
      fill: otherColor,
    });
    plot.notes.push(
      `The smallest ${formatValue(rest.length)} of ${formatValue(drawn.length + rest.length)} are joined as Other`,
    );
  }
  const counted = points.filter(({ value }) => value >= 0).map(({ point }) => point);
  return { slices, notes: plot.notes, aggregate: plot.aggregate, whole: overall(counted, plot) ?? 0 };
}

export function PieChart(props: PieProps) {
  const { slices, notes, aggregate, whole } = useDerived(slice, props);
  // A mean is no share of anything.
  const shares = addsUp(aggregate);
  const donut = props.donut ?? true;
  return (
    <Panel {...props} empty={slices.length === 0} notes={notes}>
      <div className="gb-pie">
        <div className="gb-pie-disc" style={{ width: diameter }}>
          {donut && (
            <div className="gb-pie-total">
              <bdi>{formatShort(whole, props)}</bdi>
              {!shares && <small>{humanize(aggregate)}</small>}
            </div>
          )}
          <Measured>
            {() => (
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
            )}
          </Measured>
        </div>
        <ul className="gb-pie-legend">
          {slices.map(({ name, value, fill }) => (
            <li key={name}>
              <Swatch color={fill} />
              <span title={name}>{name}</span>
              <b dir="auto">{formatShort(value, props)}</b>
              {shares && <small>{formatValue(value / whole, { format: "percent" }, 1)}</small>}
            </li>
          ))}
        </ul>
      </div>
    </Panel>
  );
}
