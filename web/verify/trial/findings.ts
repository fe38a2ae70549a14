import { type Diagnostic, didYouMean, listOf } from "../diagnostic";

const most = 10;

export function noSuchColumn(field: string, columns: string[]) {
  const message = `no column "${field}"; the columns are ${listOf(columns)}`;
  return { kind: "field", message, suggestion: didYouMean(field, columns) } as const;
}

export function notOnAList(field: string, columns: string[]) {
  const column = columns.find((name) => name.toLowerCase() === field.toLowerCase());
  const suggestion = column
    ? `a column's values are rows.map((row) => row[${JSON.stringify(column)}])`
    : `use the array itself; each row has ${listOf(columns)}`;
  return { kind: "field", message: `this is an array of rows, which has no "${field}"`, suggestion } as const;
}

/** What went wrong while a report ran, each thing once. */
export class Findings {
  private readonly found = new Map<string, Diagnostic>();
  /** What the trial last did as a reader, such as `a click on "Details"`. */
  lastAction: string | undefined;

  add(diagnostic: Diagnostic): void {
    const key = `${diagnostic.line} ${diagnostic.message}`;
    if (this.found.size >= most || this.found.has(key)) return;
    const message = diagnostic.message + (this.lastAction ? ` (after ${this.lastAction})` : "");
    this.found.set(key, { ...diagnostic, message });
  }

  list(): Diagnostic[] {
    return [...this.found.values()];
  }
}
