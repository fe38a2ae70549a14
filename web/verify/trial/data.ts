/** The frames of one trial, and which of their columns the report has been seen to use. */
import { type Columns, toRows } from "../../frame/frames";
import type { Row } from "../../kit/format";

/** Spreading a row copies its symbols, so this tells a row's copies as well as the row. */
const origin = Symbol("frame");

export class Frame {
  readonly names: string[];
  readonly rows: Row[];
  readonly used = new Set<string>();
  private readonly values = new Map<string, unknown[]>();
  private readonly distinct = new Map<string, Set<unknown>>();

  constructor(columns: Columns) {
    this.names = columns.columns.map(({ name }) => name);
    // A function is opaque to the libraries that copy or compare rows in depth.
    const mark = () => this;
    this.rows = toRows(columns).map((row) => Object.assign(row, { [origin]: mark }));
    for (const name of this.names)
      this.values.set(
        name,
        this.rows.map((row) => row[name]),
      );
  }

  cellsOf(name: string): Set<unknown> {
    const cells = this.distinct.get(name) ?? new Set(this.values.get(name));
    this.distinct.set(name, cells);
    return cells;
  }

  has(name: string, value: unknown): boolean {
    return this.values.has(name) && this.cellsOf(name).has(value);
  }
}

export function frameOf(object: object): Frame | undefined {
  return (object as { [origin]?: () => Frame })[origin]?.();
}

export class Data {
  readonly frames: Frame[];
  readonly names: Set<string>;

  constructor(frames: Frame[]) {
    this.frames = frames;
    this.names = new Set(frames.flatMap(({ names }) => names));
  }

  /** Notes a read. It uses a column only if it finds one of its cells: `{ name: row.team }` is no use of `name`. */
  noteRead(object: object, key: string): void {
    if (!this.names.has(key)) return;
    const own = frameOf(object);
    if (own?.used.has(key)) return;
    const value = Object.getOwnPropertyDescriptor(object, key)?.value;
    for (const frame of own?.has(key, value) ? [own] : this.frames) {
      if (!frame.used.has(key) && frame.has(key, value)) frame.used.add(key);
    }
  }

  /** Notes that a chart or a table reads a field of its rows. */
  noteField(rows: Row[], key: string): void {
    if (!this.names.has(key)) return;
    for (const row of rows) this.noteRead(row, key);
  }

  isCell(text: string): boolean {
    return this.frames.some((frame) => frame.names.some((name) => frame.has(name, text)));
  }

  *texts(): Generator<string> {
    for (const frame of this.frames) {
      yield* frame.names;
      for (const name of frame.names)
        for (const cell of frame.cellsOf(name)) if (typeof cell === "string") yield cell;
    }
  }

  /** Whether an object is a row that has lost its mark, as one does by way of JSON or of props. */
  isClone(object: Row): boolean {
    return this.frames.some(
      (frame) =>
        frame.names.every((name) => name in object) &&
        frame.names.some((name) => frame.has(name, object[name])),
    );
  }

  /** How much of a row an object holds under other names, if its values are a row's at all. */
  shareOfRow(object: Row): "whole" | "part" | undefined {
    const values = Object.values(object);
    // The values of a lookup table are all of one kind, and its keys are often cells.
    const isMixed = ["string", "number"].every((type) => values.some((value) => typeof value === type));
    const isWhole = (frame: Frame) =>
      frame.names.length > 1 &&
      (isMixed || values.length === frame.names.length) &&
      frame.names.every((name, at) => frame.has(name, values[at]));
    const isPart = (frame: Frame) =>
      isMixed &&
      frame.names.filter((name) => values.some((value) => frame.has(name, value))).length > 1 &&
      values.filter((value) => frame.names.some((name) => frame.has(name, value))).length > values.length / 2;
    const share = this.frames.some(isWhole) ? "whole" : this.frames.some(isPart) ? "part" : undefined;
    return share && !Object.keys(object).some((key) => this.isCell(key)) ? share : undefined;
  }
}
