/** Checks the fields that charts and tables name against the rows that they are given. */
import type { ReactElement, ReactNode } from "react";
import * as recharts from "recharts";
import type { Props } from "../frame/elements";
import * as kit from "../kit";
import { type ColumnOption, fieldOf } from "../kit/columns";
import { formatValue, type Row, toNumber } from "../kit/format";
import { measuresOf } from "../kit/series";
import { elementsIn } from "../ui/elements";
import { didYouMean, listOf, type Place } from "./diagnostic";
import type { Findings } from "./findings";

const { BarChart, LineChart, AreaChart, PieChart, ScatterChart, Heatmap, DataTable } = kit;
const kitNames = new Map<unknown, string>(
  Object.entries({ BarChart, LineChart, AreaChart, PieChart, ScatterChart, Heatmap, DataTable }).map(
    ([name, type]) => [type, name],
  ),
);
const rechartsNames = new Map<unknown, string>(Object.entries(recharts).map(([name, type]) => [type, name]));

/** Recharts makes an element of each row. Past this many, the page would hang. */
const maxRechartsRows = 20_000;

export function noSuchColumn(field: string, columns: string[]) {
  const message = `no column "${field}"; the columns are ${listOf(columns)}`;
  return { kind: "field", message, suggestion: didYouMean(field, columns) } as const;
}

function isRows(data: unknown): data is Row[] {
  return Array.isArray(data) && data.every((row) => typeof row === "object" && row !== null);
}

function isLost(value: unknown): boolean {
  return value === undefined || Number.isNaN(value);
}

export class FieldChecker {
  /** A tile or a series got no number, and shows a dash or nothing. */
  lostANumber = false;
  private readonly places = new WeakMap<object, Place>();
  private readonly findings: Findings;

  constructor(findings: Findings) {
    this.findings = findings;
  }

  /** Call it as each element is made, while the stack still shows where. */
  check(element: ReactElement): void {
    const kitName = kitNames.get(element.type);
    const rechartsName = rechartsNames.get(element.type);
    if (element.type === kit.KPI) this.lostANumber ||= isLost((element.props as Props).value);
    if (!kitName && !rechartsName) return;
    const place = this.findings.here();
    this.places.set(element, place);
    if (kitName) this.checkKit(kitName, element.props as Props, place);
    else if (/Chart$|^Treemap$/.test(rechartsName ?? "")) this.checkRecharts(element as ReactElement<Props>);
  }

  private exists(field: unknown, rows: Row[], place: Place): field is string {
    if (typeof field !== "string" || rows.length === 0) return false;
    // Recharts also takes a path, such as `totals.net` or `values[0]`.
    const [head = ""] = field.split(/[.[]/);
    if (rows.some((row) => field in row || head in row)) return true;
    const columns = new Set(rows.slice(0, 100).flatMap((row) => Object.keys(row)));
    this.findings.add({ ...noSuchColumn(field, [...columns]), ...place });
    return false;
  }

  private checkKit(name: string, props: Props, place: Place): void {
    const { data } = props;
    const misused = (message: string, suggestion: string) =>
      this.findings.add({ kind: "field", message, suggestion, ...place });
    if (!("data" in props) || !isRows(data ?? [])) {
      misused(
        `${name} needs data: an array of row objects`,
        'pass data={load_dataframe("name")}, or rows made from it',
      );
      return;
    }
    const rows = (data ?? []) as Row[];
    if (name === "DataTable") {
      // A column with its own renderer may be computed from others.
      const columns = ((props.columns ?? []) as ColumnOption[]).filter((column) => !column.render);
      for (const field of [...columns.map(fieldOf), props.sortBy]) this.exists(field, rows, place);
      return;
    }
    // A format that throws does so here, at the chart's own line.
    formatValue(1, props);
    const measures = name === "Heatmap" ? [] : measuresOf(props).map(({ field }) => field);
    const hasY =
      name === "Heatmap"
        ? props.yField
        : measures.length > 0 || props.valueField || props.aggregate === "count";
    if (!(props.xField ?? props.nameField) || !hasY) {
      const others = props.children
        ? `; to compose a chart from <XAxis> and the like, import ${name} from "recharts"`
        : "";
      misused(
        `${name} needs xField and yField`,
        `name two of the columns ${listOf(Object.keys(rows[0] ?? {}))}${others}`,
      );
    }
    const labels = [
      props.xField,
      props.nameField,
      props.seriesField,
      props.labelField,
      name === "Heatmap" && props.yField,
    ];
    for (const field of labels) this.exists(field, rows, place);
    for (const field of [...measures, props.valueField, props.sizeField]) {
      if (!this.exists(field, rows, place) || props.aggregate === "count") continue;
      const values = rows.map((row) => row[field]).filter((value) => value !== null);
      if (values.length > 0 && values.every((value) => toNumber(value) === null)) {
        misused(
          `"${field}" holds no numbers: its first value is ${String(values[0])}`,
          "yField is the measure, also when bars are horizontal",
        );
      }
    }
  }

  private checkRecharts(chart: ReactElement<Props>): void {
    const parts = [...elementsIn(chart.props.children as ReactNode)] as ReactElement<Props>[];
    const rowsOf = ({ props: { data } }: ReactElement<Props>) => (isRows(data) ? data : undefined);
    const all = [chart, ...parts].flatMap((element) => rowsOf(element) ?? []);
    for (const part of [chart, ...parts]) {
      const place = this.places.get(part);
      // A label can also name what Recharts computes, such as `percent`.
      if (!place || part.type === recharts.LabelList) continue;
      const rows = rowsOf(part) ?? all;
      // A treemap's values may be on its leaves alone.
      if (part === chart && rows.some((row) => "children" in row)) continue;
      for (const field of [part.props.dataKey, part.props.nameKey]) {
        if (this.exists(field, rows, place))
          this.lostANumber ||= rows.every((row) => field in row && isLost(row[field]));
      }
    }
    if (all.length > maxRechartsRows) {
      this.findings.add({
        kind: "render",
        message: `Recharts would draw all of ${all.length} rows, and the page would hang`,
        suggestion: 'aggregate them first, or use a chart from "@/components/charts", which does so itself',
        ...this.places.get(chart),
      });
    }
  }
}
