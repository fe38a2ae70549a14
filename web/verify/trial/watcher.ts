/** What the instrumented report calls. See instrument.ts. */
import { isValidElement, type ReactElement } from "react";
import { isLongInteger, truncate } from "../../kit/format";
import type { Data } from "./data";
import type { Findings } from "./findings";
import { type Site, watcherName } from "./instrument";
import { Misreads } from "./misreads";
import type { Program } from "./program";
import { isCallOf } from "./tree";

const probe = Symbol("pattern");

export class Watcher {
  readonly misreads: Misreads;
  /** The sites that made an element or took an object whole. */
  readonly reached = new Set<Site>();
  /** Whether a column was read by a name that the code doesn't spell out. */
  computesNames = false;
  private readonly program: Program;
  private readonly data: Data;
  private readonly findings: Findings;
  private readonly onElement: (element: ReactElement, site: Site) => ReactElement;
  /** For each site, what one call leaves for the next: an object, a key or a running total. */
  private readonly held: unknown[] = [];
  private readonly skipping: boolean[] = [];
  private readonly refusedSums = new Set<number>();
  /** The object that each result of `Object.keys` lists. */
  private readonly listed = new WeakMap<object, object>();
  private destructuring: number[] = [];

  constructor(program: Program, data: Data, findings: Findings, onElement: Watcher["onElement"]) {
    this.program = program;
    this.data = data;
    this.findings = findings;
    this.onElement = onElement;
    this.misreads = new Misreads(program, data);
  }

  install(): void {
    const see = (object: object) => {
      for (const number of this.destructuring)
        this.note(number, object, this.site(number).key ?? this.held[number]);
    };
    Object.assign(globalThis, { [watcherName]: this });
    Object.defineProperty(Object.prototype, probe, {
      configurable: true,
      get() {
        see(this);
        return undefined;
      },
    });
  }

  read(number: number, object: unknown): unknown {
    const { key, node } = this.site(number);
    if (key === undefined) this.held[number] = object;
    else if (isCallOf(node, "includes")) this.noteSearch(number, object, key);
    else this.note(number, object, key);
    return object;
  }

  guard(number: number, object: unknown): unknown {
    this.skipping[number] = object === null || object === undefined;
    return object;
  }

  readGuarded(number: number, object: unknown): unknown {
    if ((object === null || object === undefined) && !this.skipping[number])
      throw new TypeError(`Cannot read properties of ${object} (reading '${this.site(number).key ?? "…"}')`);
    return this.read(number, object);
  }

  key(number: number, key: unknown): unknown {
    if (this.site(number).node.type === "Property") this.held[number] = key;
    else this.note(number, this.held[number], key);
    return key;
  }

  pattern(...numbers: number[]): symbol {
    this.destructuring = numbers;
    return probe;
  }

  sum(number: number, total: unknown): unknown {
    this.held[number] = total;
    return total;
  }

  term(number: number, term: unknown): unknown {
    if (typeof term !== "string") return term;
    // A reduce that is meant to join texts begins with one.
    const { tree } = this.program;
    const reduce = tree.parentOf(tree.ancestorsOf(this.site(number).node).at(-1));
    const beginsBare =
      reduce?.type === "CallExpression" && isCallOf(reduce, "reduce") && reduce.arguments.length === 1;
    if (typeof this.held[number] !== "number" && !beginsBare) return term;
    if (this.refusedSums.has(number)) return term;
    this.refusedSums.add(number);
    this.findings.add({
      kind: "field",
      message: `this sum adds the text "${truncate(term, 40)}", which is joined on and not added`,
      suggestion: isLongInteger(term)
        ? "a frame holds integers past 2^53 as text; add them with BigInt(), or with Number() if rounding will do"
        : "sum a column of numbers, and format the total afterwards",
      ...this.program.placeOf(this.site(number)),
    });
    return term;
  }

  made(number: number, element: unknown): unknown {
    this.reached.add(this.site(number));
    return isValidElement(element) ? this.onElement(element, this.site(number)) : element;
  }

  whole(number: number, reader: (object: object, ...rest: unknown[]) => unknown): unknown {
    const { data } = this;
    return (object: object, ...rest: unknown[]) => {
      this.reached.add(this.site(number));
      const result = reader(object, ...rest);
      if (reader === Object.keys) this.listed.set(result as string[], object);
      if (reader === Object.values) for (const key of Object.keys(object)) data.noteRead(object, key);
      if (reader === JSON.stringify) this.noteJSON(object, number);
      if (reader !== Object.entries) return result;
      // Code that picks some entries by their keys has no use for the others' values.
      return (result as [string, unknown][]).map(([key, value]) => {
        const get = () => {
          data.noteRead(object, key);
          return value;
        };
        return data.names.has(key)
          ? Object.defineProperty([key], 1, { get, enumerable: true, configurable: true })
          : [key, value];
      });
    };
  }

  /** JSON that is parsed again at once is only a copy. */
  private noteJSON(object: unknown, number: number): void {
    const { tree } = this.program;
    const outer = tree.parentOf(tree.parentOf(this.site(number).node));
    if (outer?.type === "CallExpression" && tree.textOf(outer.callee) === "JSON.parse") return;
    const { data } = this;
    JSON.stringify(object, function (this: object, key, value) {
      data.noteRead(this, key);
      return typeof value === "bigint" ? 0 : value;
    });
  }

  /** To search an object's keys is to ask the object, unless the code has changed the list. */
  private noteSearch(number: number, list: unknown, key: string): void {
    const object = this.listed.get(list as object);
    if (object && key in object === (list as string[]).includes(key)) this.note(number, object, key);
    else this.misreads.at(this.site(number)).ran = true;
  }

  private site(number: number): Site {
    return this.program.sites[number] as Site;
  }

  private note(number: number, object: unknown, given: unknown): void {
    if (object === null || object === undefined) return;
    const site = this.site(number);
    const reads = this.misreads.at(site);
    reads.ran = true;
    if (typeof object !== "object") return;
    if (Array.isArray(object) && (typeof given !== "string" || given in object || /^-?\d/.test(given)))
      return;
    // A pivoted table's columns may be years.
    const key = typeof given === "number" ? String(given) : given;
    if (typeof key !== "string") return;
    if (site.kind === "write") {
      this.misreads.noteWrite(object, key);
    } else if (key in object) {
      reads.found.add(key);
      if (!this.data.names.has(key) || this.program.usageOf(site).purpose === "unused") return;
      this.data.noteRead(object, key);
      this.computesNames ||= site.key === undefined && !this.program.vocabulary.texts.has(key);
    } else {
      this.misreads.noteMiss(site, object, key);
    }
  }
}
