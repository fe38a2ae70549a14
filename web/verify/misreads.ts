/**
 * Notes where a report reads a column that its frame lacks. That alone is no fault, as in
 * `row.total ?? row.sum` or `key={row.id}`, but it is the likely cause of any that follows.
 */
import { type Columns, toRows } from "../frame/frames";
import type { Row } from "../kit/format";
import type { Diagnostic } from "./diagnostic";
import { noSuchColumn } from "./fields";
import { type Findings, positionIn } from "./findings";

/** As in `row.sale || 0` and `Number(row["sale"]) ?? 0`, from the name on. */
const defaultsToZero = /^[?.]*([^\s()[]+|\[[^\]]+\])\)* (\|\||\?\?) 0(?![.\d])/;
const isFallback = /(\|\||\?\?) [\w$(]+[?.]*$/;

export class Misreads {
  private readonly found = new Map<string, Diagnostic | undefined>();
  private readonly zeroed = new Set<string>();
  private readonly lines: string[];
  private readonly findings: Findings;

  constructor(program: string, findings: Findings) {
    this.lines = program.split("\n");
    this.findings = findings;
  }

  watchedRows(columns: Columns): Row[] {
    const names = columns.columns.map(({ name }) => name);
    const fallback = new Proxy(Object.prototype, {
      get: (target, key, row) => {
        if (typeof key === "string" && !(key in target) && !this.found.has(key)) {
          const [, , caller] = new Error().stack?.split("\n") ?? [];
          this.note(key, names, caller);
        }
        return Reflect.get(target, key, row);
      },
    });
    return toRows(columns).map((row) => Object.setPrototypeOf(row, fallback));
  }

  /** All of them if something went wrong, and otherwise those that are faults in themselves. */
  list(wentWrong: boolean): Diagnostic[] {
    return [...this.found].flatMap(([key, misread]) =>
      misread && (wentWrong || this.zeroed.has(key)) ? [misread] : [],
    );
  }

  private note(key: string, names: string[], caller: string | undefined): void {
    const place = this.findings.placeIn(caller);
    this.found.set(key, place.line ? { ...noSuchColumn(key, names), ...place } : undefined);
    if (this.countsAsZero(key, caller)) this.zeroed.add(key);
  }

  /** Such a read leaves no trace but a total of 0. */
  private countsAsZero(key: string, caller: string | undefined): boolean {
    const [line = 0, column = 0] = positionIn(caller) ?? [];
    const code = this.lines[line - 1] ?? "";
    return (
      defaultsToZero.test(code.slice(column - 1)) &&
      !isFallback.test(code.slice(0, column - 1)) &&
      !code.includes(`.${key} = `)
    );
  }
}
