/** A DataTable's columns: what the report asked for, completed from the data. */
import { isValidElement, type ReactNode } from "react";
import { type Formatting, formatValue, humanize, isLabelField, missing, type Row } from "./format";
import { currentLocale } from "./locale";

type Renderer = (value: unknown, row: Row) => ReactNode;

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
  align?: "left" | "center" | "right";
  render?: Renderer;
  formatter?: Renderer;
}

export interface Column {
  field: string;
  label: string;
  align: string;
  show: (row: Row) => ReactNode;
}

const sampleSize = 200;

export function fieldOf(option: string | ColumnOption): string | undefined {
  if (typeof option === "string") return option;
  return option.field ?? option.accessorKey ?? option.dataIndex ?? option.accessor ?? option.key;
}

function digitsFor(numbers: number[], { format }: ColumnOption): number | undefined {
  if (format === "percent") return 1;
  if (format !== undefined && format !== "currency" && format !== "number") return undefined;
  if (numbers.every(Number.isInteger)) return 0;
  if (numbers.some((number) => number !== 0 && Math.abs(number) < 0.01)) return undefined;
  const largest = numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0);
  const rounded = numbers.some((number) => Math.round(number * 100) / 100 !== number);
  if (format !== "currency" && rounded && largest < 1) return largest < 0.1 ? 4 : 3;
  return format !== "currency" && numbers.every((number) => Math.round(number * 10) / 10 === number) ? 1 : 2;
}

export function resolveColumns(data: Row[], options?: (string | ColumnOption)[]): Column[] {
  return (options ?? Object.keys(data[0] ?? {})).map((entry) => {
    const option = typeof entry === "string" ? {} : entry;
    const field = fieldOf(entry) ?? "";
    const numbers = data.map((row) => row[field]).filter((value) => typeof value === "number");
    const plain =
      !option.format && isLabelField(field) && numbers.slice(0, sampleSize).every(Number.isInteger);
    const digits = digitsFor(numbers, option);
    const render =
      option.render ??
      option.formatter ??
      (typeof option.format === "function" ? (option.format as Renderer) : undefined);
    return {
      field,
      label: option.label ?? option.header ?? option.title ?? humanize(field),
      align: option.align ?? (numbers.length > 0 && !plain ? "right" : "left"),
      show(row) {
        const value = row[field];
        if (render) return render(value, row);
        if (isValidElement(value)) return value;
        return plain ? String(value ?? missing) : formatValue(value, option, digits);
      },
    };
  });
}

export interface Order {
  field: string;
  descending: boolean;
}

/** Sorts by one column, with empty cells last either way. */
export function sortRows(rows: Row[], { field, descending }: Order): Row[] {
  // Comparing text by locale is slow, so each distinct text is ranked once.
  const texts = [...new Set(rows.map((row) => row[field]).filter((value) => typeof value === "string"))];
  texts.sort(new Intl.Collator(currentLocale(), { numeric: true }).compare);
  const ranks = new Map<unknown, number>(texts.map((text, rank) => [text, rank]));
  return rows
    .map((row) => {
      const rank = ranks.get(row[field]) ?? Number(row[field] ?? NaN);
      return { row, rank: Number.isNaN(rank) ? Number.MAX_VALUE : descending ? -rank : rank };
    })
    .sort((a, b) => a.rank - b.rank)
    .map(({ row }) => row);
}
