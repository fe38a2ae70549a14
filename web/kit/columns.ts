/** A DataTable's columns: what the report asked for, completed from the data. */
import { isValidElement, type ReactNode } from "react";
import { parseDate } from "./dates";
import {
  type Format,
  type Formatting,
  formatNameOf,
  formatValue,
  humanize,
  type Row,
  takesSetting,
} from "./format";
import { formattingFor } from "./identifiers";
import { isBlank, readQuantities } from "./sorting";

export type Renderer = (value: unknown, row: Row) => ReactNode;

/** Models know many table libraries, so the usual names for each setting all work. */
export interface ColumnOption extends Formatting {
  field?: string;
  key?: string;
  accessorKey?: string;
  accessor?: string;
  dataIndex?: string;
  label?: string;
  header?: string;
  title?: string;
  type?: Format;
  align?: "left" | "center" | "right";
  render?: Renderer;
  formatter?: Renderer;
}

export interface Column {
  field: string;
  label: string;
  align: string;
  /** The report's own, if it has one. */
  render: Renderer | undefined;
  values: unknown[];
  show: (row: Row) => ReactNode;
}

export function fieldOf(option: string | ColumnOption): string | undefined {
  if (typeof option === "string") return option;
  return option.field ?? option.accessorKey ?? option.dataIndex ?? option.accessor ?? option.key;
}

export function rendererOf({ render, formatter, format }: ColumnOption): Renderer | undefined {
  const given = render ?? formatter ?? (typeof format === "function" ? (format as Renderer) : undefined);
  return given && takesSetting.has(given) ? (value) => (given as (value: unknown) => string)(value) : given;
}

export function fieldsIn(rows: Row[]): string[] {
  const fields = new Set<string>();
  for (const row of rows) for (const field in row) fields.add(field);
  return [...fields];
}

function digitsFor(numbers: number[], how: Formatting): number | undefined {
  const name = formatNameOf(how);
  if (name === "percent") return 1;
  if (name !== "currency" && name !== "number") return undefined;
  if (numbers.every(Number.isInteger)) return 0;
  if (name === "currency") return 2;
  if (numbers.some((number) => Math.abs(number) > 1e-7 && Math.abs(number) < 0.01)) return undefined;
  const largest = numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0);
  const rounded = numbers.some((number) => Math.round(number * 100) / 100 !== number);
  if (rounded && largest < 1) return largest < 0.1 ? 4 : 3;
  return numbers.every((number) => Math.round(number * 10) / 10 === number) ? 1 : 2;
}

export function resolveColumns(data: Row[], options?: (string | ColumnOption)[] | null): Column[] {
  return (options ?? fieldsIn(data)).map((entry) => {
    const option = typeof entry === "string" ? {} : entry;
    const field = fieldOf(entry) ?? "";
    const values = data.map((row) => row[field]);
    const numbers = values.filter((value) => typeof value === "number");
    const how = formattingFor(field, values, {
      format: option.format ?? option.type,
      currency: option.currency,
    });
    const digits = digitsFor(numbers, how);
    const render = rendererOf(option);
    return {
      field,
      label: option.label ?? option.header ?? option.title ?? humanize(field),
      align: option.align ?? (numbers.length > 0 && formatNameOf(how) !== "text" ? "right" : "left"),
      render,
      values,
      show(row) {
        const value = row[field];
        if (render) return render(value, row);
        return isValidElement(value) ? value : formatValue(value, how, digits);
      },
    };
  });
}

/** Whether a column's cells mean more than their values do, so that it takes their text to sort or save them. */
export function isDrawn({ render, values }: Column): boolean {
  return render !== undefined || values.some(isValidElement);
}

function quantitiesIn(texts: string[]): Map<string, number> | undefined {
  const distinct = [...new Set(texts)].filter((text) => !isBlank(text));
  const numbers = distinct.length > 0 ? readQuantities(distinct) : undefined;
  return numbers && new Map(distinct.map((text, at) => [text, numbers[at] ?? 0]));
}

/** Whether a text such as "$1.7K" or "12%" is only a rounded form of the value. */
function restates(value: unknown, text: string, shown: number | undefined): boolean {
  if (typeof value !== "number" || shown === undefined) return isBlank(text);
  const meant =
    text.includes("%") && Math.abs(shown - value * 100) < Math.abs(shown - value) ? value * 100 : value;
  // "$1.7K" is rounded to its last digit other than zero, and "$1,700" to whole dollars.
  const [mantissa = "", exponent] = Number(shown.toPrecision(12)).toExponential().split("e");
  const step = 10 ** (Number(exponent) - (mantissa.split(".")[1]?.length ?? 0));
  return Math.abs(meant - shown) <= 0.51 * (/\d\s?\p{L}/u.test(text) ? step : Math.min(step, 1));
}

/**
 * What a drawn column is sorted by, and what it saves. That is its values where the text only formats
 * them, since they are exact, and otherwise the text, since that is what the reader sees.
 */
export function meaningsOf({ values }: Column, texts: string[]): { order: unknown[]; saved: unknown[] } {
  if (values.every((value) => value === undefined || isValidElement(value)))
    return { order: texts, saved: texts };
  const quantities = quantitiesIn(texts);
  if (values.every((value, at) => restates(value, texts[at] ?? "", quantities?.get(texts[at] ?? ""))))
    return { order: values, saved: values };
  // A date, or a number drawn as a word, has an order that its text lacks.
  const ordered = values.some((value) => parseDate(value) || (typeof value === "number" && !quantities));
  return { order: ordered ? values : texts, saved: texts };
}
