import { CartesianGrid, ScatterChart as Chart, XAxis, YAxis } from "recharts";
import { AxisTitle, bareAxis, type CartesianProps, margin, valueAxis } from "./axes";
import { calendarTicks, parseDate, tickFormat } from "./dates";
import { Dots, DotTips } from "./dots";
import { type Format, formatValue, humanize, type Row, toNumber } from "./format";
import { formattingFor } from "./identifiers";
import { Legend, Measured, Panel, Tip } from "./panel";
import { spaced } from "./scale";
import { colorAt, labelOf, measuresOf, otherColor } from "./series";
import { useDerived } from "./settings";
import { largest } from "./tally";

export interface ScatterProps extends CartesianProps {
  sizeField?: string;
  /** Names each point in its tooltip. */
  labelField?: string;
  xFormat?: Format;
}

interface Dot {
  x: number;
  y: number;
  size: number | null;
  row: Row;
}

/** Each dot is an element, and more than this would make the page slow. */
const maxDots = 2000;
const maxGroups = 10;

/** An even sample that keeps the extremes, so that the axes still span the data. */
function sample(dots: Dot[]): Dot[] {
  if (dots.length <= maxDots) return dots;
  const kept = new Set<Dot | undefined>();
  for (const axis of ["x", "y"] as const) {
    kept.add(dots.reduce((a, b) => (b[axis] < a[axis] ? b : a)));
    kept.add(dots.reduce((a, b) => (b[axis] > a[axis] ? b : a)));
  }
  // Steps of the golden ratio don't fall in with any period that the rows have.
  for (let n = 0; kept.size < maxDots; n++)
    kept.add(dots[Math.floor(((n * 0.6180339887498949) % 1) * dots.length)]);
  return dots.filter((dot) => kept.has(dot));
}

/** Returns the area that each dot is given, in square pixels. */
function sizing(dots: Dot[]): (dot: Dot) => number {
  const largest = Math.max(...dots.map(({ size }) => size ?? 0));
  if (largest <= 0) return () => (dots.length > 1000 ? 14 : dots.length > 300 ? 22 : 56);
  const [least, most] = [16, dots.length > 100 ? 160 : 480];
  return ({ size }) => least + ((most - least) * Math.max(0, size ?? 0)) / largest;
}

function scatter(props: ScatterProps) {
  const { xField = "", sizeField, seriesField } = props;
  const yField = measuresOf(props)[0]?.field ?? "";
  const all: Dot[] = [];
  for (const row of props.data ?? []) {
    const x = parseDate(row[xField])?.time ?? toNumber(row[xField]);
    const y = toNumber(row[yField]);
    if (x !== null && y !== null) all.push({ x, y, size: sizeField ? toNumber(row[sizeField]) : null, row });
  }
  const shown = sample(all);
  const groups = new Map<string, Dot[]>();
  for (const dot of shown) {
    const name = seriesField ? labelOf(dot.row[seriesField]) : "";
    if (!groups.get(name)?.push(dot)) groups.set(name, [dot]);
  }
  const room = groups.size > maxGroups ? maxGroups - 1 : maxGroups;
  const [kept, rest] = largest([...groups], room, ([, dots]) => dots.length);
  const series = kept.map(([label, dots], index) => ({ label, dots, color: colorAt(index, props) }));
  const notes = [];
  const unplaced = (props.data?.length ?? 0) - all.length;
  if (unplaced > 0) notes.push(`Rows with an empty x or y are left out: ${formatValue(unplaced)}`);
  if (shown.length < all.length)
    notes.push(`A sample of ${formatValue(shown.length)} of ${formatValue(all.length)} points`);
  if (rest.length > 0) {
    series.push({ label: "Other", dots: rest.flatMap(([, dots]) => dots), color: otherColor });
    notes.push(
      `The smallest ${formatValue(rest.length)} of ${formatValue(groups.size)} series are joined as Other`,
    );
  }
  const [xs, ys] = [shown.map(({ x }) => x), shown.map(({ y }) => y)];
  const isTime = parseDate(shown[0]?.row[xField]) !== undefined;
  const areaOf = sizing(shown);
  return {
    yField,
    series,
    marks: series.flatMap(({ dots, color }) => dots.map((dot) => ({ ...dot, color, area: areaOf(dot) }))),
    xs,
    ys,
    isTime,
    notes,
    xHow: isTime ? {} : formattingFor(xField, xs, { format: props.xFormat }),
    yHow: formattingFor(yField, ys, props),
  };
}

function timeAxis(times: number[], width: number) {
  const domain = [Math.min(...times), Math.max(...times)] as const;
  const ticks = spaced(calendarTicks(...domain), width / 2);
  return {
    ...bareAxis,
    type: "number",
    domain,
    ticks,
    tickFormatter: tickFormat(ticks),
    minTickGap: 18,
  } as const;
}

export function ScatterChart(props: ScatterProps) {
  const { series, marks, notes, xs, ys, isTime, yField, xHow, yHow } = useDerived(scatter, props);
  const { xField = "", sizeField, labelField = props.seriesField } = props;
  const { xLabel = humanize(xField), yLabel = humanize(yField) } = props;
  const describe = (row: Row) => [
    { label: xLabel, value: formatValue(row[xField], xHow) },
    { label: yLabel, value: formatValue(row[yField], yHow) },
    ...(sizeField ? [{ label: humanize(sizeField), value: formatValue(row[sizeField]) }] : []),
  ];
  const tip = (mark: number) => {
    const row = marks[mark]?.row;
    return row && <Tip heading={labelField && labelOf(row[labelField])} lines={describe(row)} />;
  };
  return (
    <Panel {...props} empty={xs.length === 0} notes={notes}>
      <Legend series={series} />
      <AxisTitle axis="y">{yLabel}</AxisTitle>
      <Measured>
        {(width) => (
          <DotTips tip={tip}>
            <Chart width={width} height={props.height ?? 300} margin={{ ...margin, right: 20 }}>
              <CartesianGrid />
              <XAxis
                {...(isTime ? timeAxis(xs, width) : valueAxis(xHow, xs, width / 90))}
                dataKey="x"
                allowDataOverflow
              />
              <YAxis {...valueAxis(yHow, ys)} width="auto" allowDataOverflow />
              <Dots marks={marks} />
            </Chart>
          </DotTips>
        )}
      </Measured>
      <AxisTitle axis="x">{xLabel}</AxisTitle>
    </Panel>
  );
}
