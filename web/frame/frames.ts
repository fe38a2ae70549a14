import { inZone } from "../kit/dates";
import type { Row } from "../kit/format";

export interface Columns {
  columns: { name: string; type: string }[];
  rows: number;
  data: unknown[][];
}

export function toRows({ columns, rows, data }: Columns): Row[] {
  // Copies of one object share a shape, and keep a column named __proto__ as a column.
  const blank = Object.fromEntries(columns.map(({ name }) => [name, null]));
  return Array.from({ length: rows }, (_, index) => {
    const row: Row = { ...blank };
    columns.forEach(({ name, type }, column) => {
      const cell = data[column]?.[index] ?? null;
      row[name] = type === "datetime" && typeof cell === "string" ? inZone(cell) : cell;
    });
    return row;
  });
}

/**
 * Makes `load_dataframe`. It returns the same array on every call, so that hooks
 * can depend on it, and the array has `then`, since models also take it for a promise.
 */
export function frameLoader(read: (name: string) => Row[] | undefined): (name: string) => Row[] {
  const loaded = new Map<string, Row[]>();
  return (name) => {
    const known = loaded.get(name);
    if (known) return known;
    const rows = read(name);
    if (!rows) throw new Error(`the report has no frame "${name}"`);
    const value: Promise<Row[]>["then"] = (...callbacks) => Promise.resolve([...rows]).then(...callbacks);
    // biome-ignore lint/suspicious/noThenProperty: it is meant to pass for a promise.
    loaded.set(name, Object.defineProperty(rows, "then", { value }));
    return rows;
  };
}
