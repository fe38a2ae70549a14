/** Refuses the props and option values that the kit would ignore or misread. */
import { isValidElement } from "react";
import type { Props } from "../../frame/elements";
import * as kit from "../../kit";
import { fieldOf } from "../../kit/columns";
import { aggregates, directions, formatNames, type Words } from "../../kit/options";
import { didYouMean, listOf } from "../diagnostic";

export interface Complaint {
  message: string;
  suggestion: string;
}

const { BarChart, LineChart, AreaChart, PieChart, ScatterChart, Heatmap, DataTable, KPI } = kit;
const components = { BarChart, LineChart, AreaChart, PieChart, ScatterChart, Heatmap, DataTable, KPI };
export type KitName = keyof typeof components;
export const kitNames = new Map<unknown, KitName>(
  Object.entries(components).map(([name, type]) => [type, name as KitName]),
);

const panel = "title description subtitle className style";
const chart = `data xField yField format currency color ${panel}`;
const cartesian = `${chart} series seriesField colors height xLabel yLabel`;
const accepted = {
  BarChart: `${cartesian} aggregate stacked horizontal sort limit`,
  LineChart: `${cartesian} aggregate`,
  AreaChart: `${cartesian} aggregate stacked`,
  PieChart: `${chart} nameField valueField series aggregate colors limit donut`,
  ScatterChart: `${cartesian} sizeField labelField xFormat`,
  Heatmap: `${chart} valueField aggregate`,
  DataTable: `data columns sortBy sortOrder pageSize searchable downloadable ${panel}`,
  KPI: `label value change delta invert prefix suffix unit icon format currency ${panel}`,
  column:
    "field label format currency align render key accessorKey accessor dataIndex header title type formatter",
  series: "field label color name",
};

/** Models bring these from other libraries. They are ignored, which changes no figure. */
const cosmetic =
  /^(id|key|ref|(min|max)?([wW]idth|[hH]eight)|colors?|className|style|variant|size|margin|legend|grid|tooltip|show[A-Z]\w*|smooth|curved?|animated?|striped|sortable|pagination|paginated?|responsive|(inner|outer)Radius|strokeWidth|(data|aria)-.*)$/;

const vocabularies: Record<string, Words<string>> = {
  aggregate: aggregates,
  sort: directions,
  sortOrder: directions,
  format: formatNames,
  xFormat: formatNames,
  type: formatNames,
};

const isAbsent = (value: unknown) => value === undefined || value === null;
const isText = (value: unknown) => typeof value === "string";
const shown = (value: unknown) =>
  typeof value === "function" ? "a function" : JSON.stringify(value)?.slice(0, 60);

/** Intl ignores an option that it doesn't know, such as `decimals`. */
const intlOption =
  /^(style|currency(Display|Sign)?|unit(Display)?|notation|(compact|sign|trailingZero)Display|useGrouping|numberingSystem|rounding\w+|m(in|ax)imum(Integer|Fraction|Significant)Digits)$/;

export function checkWord(option: string, value: unknown): Complaint | undefined {
  const words = vocabularies[option];
  if (!words || isAbsent(value) || value === "") return undefined;
  if (words === formatNames && typeof value === "function") return undefined;
  if (words === formatNames && typeof value === "object") {
    const stray = Object.keys(value).find((name) => !intlOption.test(name));
    if (!stray) return undefined;
    return {
      message: `${option} has no option "${stray}"`,
      suggestion: "an object is options for Intl.NumberFormat",
    };
  }
  if (words.read(value)) return undefined;
  const guess = didYouMean(String(value), words.names);
  return {
    message: `${option} can't be ${shown(value)}`,
    suggestion: `${guess ? `${guess} ` : ""}it takes ${listOf(words.names)}`,
  };
}

function checkValue(option: string, value: unknown): Complaint | undefined {
  const wants = (what: string, has: boolean) =>
    has ? undefined : { message: `${option} can't be ${shown(value)}`, suggestion: `it takes ${what}` };
  if (option === "limit" || option === "pageSize") return wants("a number, from 1", Number(value) >= 1);
  if (option === "yField") return wants("a column's name, or an array of them", [value].flat().every(isText));
  if (/Field$|^sortBy$/.test(option)) return wants("a column's name", isText(value));
  if (option === "columns" || option === "series") return wants("an array", Array.isArray(value));
  if (option === "render" || option === "formatter")
    return wants("a function of the value and the row", typeof value === "function");
  if (option === "currency")
    return wants('a code, such as "EUR"', /^[a-z]{3}$/i.test(String(value)) && isText(value));
  if (option === "change" || option === "delta")
    return wants("a fraction or text", isText(value) || typeof value === "number");
  if (option === "value")
    return wants(
      "a number or text",
      typeof value !== "function" &&
        (typeof value !== "object" || value instanceof Date || isValidElement(value)),
    );
  return checkWord(option, value);
}

function checkOptions(owner: keyof typeof accepted, options: Props): Complaint[] {
  const names = accepted[owner].split(" ");
  return Object.entries(options).flatMap(([option, value]) => {
    if (isAbsent(value)) return [];
    if (names.includes(option)) return checkValue(option, value) ?? [];
    if (cosmetic.test(option) || value === false) return [];
    const composed = option === "children" && owner.endsWith("Chart");
    const suggestion = composed
      ? `to compose a chart from <XAxis> and the like, import ${owner} from "recharts"`
      : (didYouMean(option, names) ?? `it takes ${listOf(names)}`);
    return {
      message:
        owner in components ? `${owner} has no prop "${option}"` : `a ${owner} has no option "${option}"`,
      suggestion,
    };
  });
}

export function checkProps(name: KitName, props: Props): Complaint[] {
  const complaints = checkOptions(name, props);
  const entries = (list: unknown) => (Array.isArray(list) ? list.filter((entry) => !isText(entry)) : []);
  for (const column of entries(props.columns)) {
    complaints.push(...checkOptions("column", column ?? {}));
    const field = column && fieldOf(column);
    if (!isText(field) && !(field === undefined && (column?.render ?? column?.formatter)))
      complaints.push({
        message: `the column ${shown(column)} names no field`,
        suggestion: "give it a field, or a render function",
      });
  }
  for (const series of entries(props.series)) {
    complaints.push(...checkOptions("series", series ?? {}));
    if (!isText(series?.field))
      complaints.push({ message: "a series names no field", suggestion: 'write { field: "column" }' });
  }
  const measures = [props.series ?? props.yField ?? []].flat();
  if ((name === "PieChart" || name === "ScatterChart" || name === "Heatmap") && measures.length > 1)
    complaints.push({
      message: `${name} takes one yField, not ${measures.length}`,
      suggestion: "use a BarChart, or a chart for each",
    });
  if (name === "KPI" && !("value" in props) && complaints.length === 0)
    complaints.push({ message: "KPI needs a value", suggestion: "pass value={…}" });
  return complaints;
}
