/** Finds the fields that a chart or a table names, of the kit or of Recharts, with the rows that should have them. */
import type { ReactElement, ReactNode } from "react";
import * as recharts from "recharts";
import type { Props } from "../../frame/elements";
import { type ColumnOption, fieldOf, fieldsIn, type Renderer, rendererOf } from "../../kit/columns";
import type { Row } from "../../kit/format";
import { valueFieldOf } from "../../kit/heatmap";
import { aggregates } from "../../kit/options";
import { measuresOf } from "../../kit/series";
import { elementsIn } from "../../ui/elements";
import { type KitName, kitNames } from "./props";

export interface Field {
  name: string;
  /** A measure must hold numbers. A counted one is named, but its values are not read. */
  role: "label" | "measure" | "cell" | "counted";
  rows: Row[];
  /** Those of the element that names it. */
  props: Props;
  /** The rows need not have it. */
  optional?: boolean;
}

const rechartsNames = new Map<unknown, string>(Object.entries(recharts).map(([name, type]) => [type, name]));
const plotsValues = /^(Bar|Line|Area|Pie|Radar|RadialBar|Funnel)$/;
/** These read some fields of their rows unasked. */
const readsUnasked = /^(Pie|RadialBar|Funnel|Treemap|Scatter)$/;

export function isRechartsChart(type: unknown): boolean {
  return /Chart$|^Treemap$/.test(rechartsNames.get(type) ?? "");
}

export function isRows(data: unknown): data is Row[] {
  return Array.isArray(data) && data.every((row) => typeof row === "object" && row !== null);
}

/** A column with its own renderer may be computed from others, and then takes no notice of its value. */
function usesItsValue(render: Renderer, row: Row | undefined): boolean {
  const outcome = (value: unknown) => {
    try {
      return JSON.stringify(render(value, row ?? {}), (key, part) =>
        key.startsWith("_") ? undefined : part,
      );
    } catch (error) {
      return String(error);
    }
  };
  return outcome(undefined) !== outcome(1234.5);
}

function tableFields(props: Props, rows: Row[]): Field[] {
  const given = Array.isArray(props.columns) ? (props.columns as ColumnOption[]) : fieldsIn(rows);
  const columns = given.map((column): Field => {
    const name = fieldOf(column) ?? "";
    const render = typeof column === "string" ? undefined : rendererOf(column);
    const optional = render && !rows.some((row) => name in row) && !usesItsValue(render, rows[0]);
    return { name, role: render ? "label" : "cell", rows, props, optional: optional ?? false };
  });
  const { sortBy } = props;
  const sortsByAnother =
    typeof sortBy === "string" && sortBy !== "" && !columns.some(({ name }) => name === sortBy);
  return sortsByAnother ? [...columns, { name: sortBy, role: "label", rows, props }] : columns;
}

function kitFields(name: KitName, props: Props): Field[] {
  const rows = isRows(props.data) ? props.data : [];
  if (name === "DataTable") return tableFields(props, rows);
  const labels = [props.xField, props.nameField, props.seriesField, props.labelField];
  const measures = [props.sizeField];
  if (name === "Heatmap") {
    labels.push(props.yField);
    measures.push(valueFieldOf(props));
  } else {
    measures.push(props.valueField, ...measuresOf(props).map(({ field }) => field));
  }
  const role = aggregates.read(props.aggregate) === "count" ? "counted" : "measure";
  const as = (role: Field["role"], names: unknown[]) =>
    names.flatMap((name) => (typeof name === "string" && name !== "" ? [{ name, role, rows, props }] : []));
  return [...as("label", labels), ...as(role, measures)];
}

export function partsOf(chart: ReactElement): ReactElement<Props>[] {
  return [chart, ...elementsIn((chart.props as Props).children as ReactNode)] as ReactElement<Props>[];
}

function rechartsFields(chart: ReactElement): Field[] {
  const parts = partsOf(chart);
  const rowsOf = ({ props: { data } }: ReactElement<Props>) => (isRows(data) ? data : undefined);
  const all = parts.flatMap((element) => rowsOf(element) ?? []);
  return parts.flatMap((part) => {
    const { props } = part;
    const kind = rechartsNames.get(part.type) ?? "";
    const rows = rowsOf(part) ?? all;
    // A label can also name what Recharts computes, such as `percent`, and a treemap's values may be on its leaves.
    const optional =
      kind === "LabelList" || kind === "" || (kind === "Treemap" && rows.some((row) => "children" in row));
    const fields: Field[] = [];
    if (typeof props.dataKey === "string")
      fields.push({
        name: props.dataKey,
        role: plotsValues.test(kind) ? "measure" : "label",
        rows,
        props,
        optional,
      });
    if (typeof props.nameKey === "string")
      fields.push({ name: props.nameKey, role: "label", rows, props, optional });
    const unasked = [
      "fill",
      ...(props.nameKey || kind === "Scatter" ? [] : ["name"]),
      ...(props.dataKey ? [] : ["value"]),
    ];
    for (const name of readsUnasked.test(kind) ? unasked : kind === "Bar" ? ["fill"] : [])
      fields.push({ name, role: "label", rows, props, optional: true });
    return fields;
  });
}

export function fieldsOf(element: ReactElement): Field[] {
  const name = kitNames.get(element.type);
  if (name) return name === "KPI" ? [] : kitFields(name, element.props as Props);
  return isRechartsChart(element.type) ? rechartsFields(element) : [];
}
