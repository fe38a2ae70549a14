/** Judges the reads that found nothing: which of them meant a column that isn't there? */
import type { Row } from "../../kit/format";
import type { Diagnostic } from "../diagnostic";
import { type Data, frameOf } from "./data";
import { noSuchColumn, notOnAList } from "./findings";
import type { Site } from "./instrument";
import type { Program } from "./program";
import { usageOfChain } from "./purpose";
import { contains, keyTestOf } from "./tree";

/**
 * What lacked the key. A `row` is a frame's, or a copy of one. `props` are a component's, or Recharts', with
 * a row spread into them. A `record` is the code's own object, such as a group's totals. A `list`
 * is an array of rows.
 */
type Holder = "row" | "props" | "record" | "list";

interface Miss {
  holder: Holder;
  marked: boolean;
  keys: string[];
}

/** What happened at one site. */
export interface Reads {
  ran: boolean;
  found: Set<string>;
  missed: Map<string, Miss>;
  /** Misses are looked into only so many times, since a lookup table may have one for each row. */
  patience: number;
}

/** A choice of column that stands for none. */
const noChoice = ["", "none", "all", "default"];

const usualProps = /^(children|className|style|on[A-Z].*)$/;

export class Misreads {
  private readonly reads = new Map<Site, Reads>();
  private readonly written = { onRows: new Set<string>(), onOthers: new Set<string>() };
  private readonly program: Program;
  private readonly data: Data;

  constructor(program: Program, data: Data) {
    this.program = program;
    this.data = data;
  }

  at(site: Site): Reads {
    let reads = this.reads.get(site);
    if (!reads) {
      reads = { ran: false, found: new Set(), missed: new Map(), patience: 200 };
      this.reads.set(site, reads);
    }
    return reads;
  }

  noteWrite(object: object, key: string): void {
    this.written[frameOf(object) ? "onRows" : "onOthers"].add(key);
  }

  noteMiss(site: Site, object: object, key: string): void {
    const reads = this.at(site);
    const marked = frameOf(object) !== undefined;
    if (reads.missed.get(key)?.marked || reads.found.has(key) || (!marked && reads.patience-- <= 0)) return;
    const holder = this.holderOf(object as Row);
    if (!holder) return;
    const keys = Object.keys(Array.isArray(object) ? object[0] : object);
    reads.missed.set(key, { holder, marked, keys });
  }

  private holderOf(object: Row): Holder | undefined {
    if (Array.isArray(object)) {
      const [first] = object;
      return first && !Array.isArray(first) && this.holderOf(first) ? "list" : undefined;
    }
    if (Object.getPrototypeOf(object) !== Object.prototype && !frameOf(object)) return undefined;
    const isProps = Object.isFrozen(object) || "payload" in object;
    if (frameOf(object) || this.data.isClone(object)) return isProps ? "props" : "row";
    if (isProps) return undefined;
    const { keys, aliases, records } = this.program.vocabulary;
    const isAlias = (key: string) => this.data.names.has(aliases.get(key) ?? "");
    const own = Object.keys(object);
    if (!own.every((key) => keys.has(key)) || own.every(isAlias)) {
      // An object whose keys are computed is a renamed row, or else a lookup table, where a miss is an answer.
      const share = this.data.shareOfRow(object);
      return share && (share === "whole" ? "row" : "record");
    }
    if (!records.some((record) => record.every((key) => key in object))) return undefined;
    // What holds only text that isn't the data's is a table of labels or styles.
    const isDatum = (value: unknown) =>
      typeof value === "number" || (typeof value === "string" && this.data.isCell(value));
    return Object.values(object).some(isDatum) ? "record" : undefined;
  }

  /** Whether the code itself gives some objects this key, or would with other data. */
  private isAdded(key: string, { marked, holder }: Miss): boolean {
    const { vocabulary, sites } = this.program;
    if (
      vocabulary.occasional.has(key) ||
      (holder === "props" && (vocabulary.props.has(key) || usualProps.test(key)))
    )
      return true;
    if (this.written.onRows.has(key) || (!marked && this.written.onOthers.has(key))) return true;
    const mayBeOnARow = ({ node }: Site) =>
      node.type === "MemberExpression" && node.object.type === "Identifier";
    return sites.some(
      (site) => site.kind === "write" && site.key === key && mayBeOnARow(site) && !this.at(site).ran,
    );
  }

  /** Whether another column of the same object stands in, as in `row.total ?? row.sum`. */
  private hasStandIn(site: Site): boolean {
    const { program } = this;
    const { alternatives } = program.usageOf(site);
    // A test for a key is often put to the first row, for them all.
    const isTest = keyTestOf(site.node) !== undefined;
    return [...this.reads].some(
      ([other, { found }]) =>
        other !== site &&
        found.size > 0 &&
        (isTest || program.objectOf(other) === program.objectOf(site)) &&
        program.usageOf(other).places.some((place) => alternatives.some((node) => contains(node, place))),
    );
  }

  /** In `row[key]`, the key may be a value of the data for which a pivoted table has no column. */
  private isFairQuestion(site: Site, key: string, { holder }: Miss): boolean {
    const { vocabulary } = this.program;
    if (holder === "record" && this.data.isCell(key)) return true;
    if (site.key !== undefined) return false;
    if (noChoice.includes(key) || vocabulary.drawn.has(key)) return true;
    const spelt = vocabulary.texts.has(key);
    if (holder === "record" && !spelt) return true;
    return this.at(site).found.size > 0 && (this.data.isCell(key) || (!spelt && /\d/.test(key)));
  }

  /** Whether the code takes an array for a table of columns. To ask which shape it has is fair, as in `rows.data ?? rows`. */
  private mistakesList(site: Site, key: string, { keys }: Miss): boolean {
    const { tree } = this.program;
    const isColumn = keys.some((name) => name.toLowerCase() === key.toLowerCase());
    if (site.key === undefined && !isColumn) return false;
    const { purpose, places, alternatives } = usageOfChain(site.node, tree);
    if (alternatives.length === 0) return isColumn && purpose === "figure";
    const misses = [...this.reads].filter(([, { found, missed }]) => found.size === 0 && missed.size > 0);
    const absent = [...places, ...misses.map(([{ node }]) => node)].map((node) => tree.textOf(node));
    const others = alternatives.map((node) => tree.textOf(node)).filter((text) => !absent.includes(text));
    return others.length > 0 && others.every((text) => /^(\[\]|\{\}|0)$/.test(text));
  }

  /** With `wentWrong`, also those that are no fault in themselves, but may be the cause of one. */
  list(wentWrong: boolean): Diagnostic[] {
    return [...this.reads].flatMap(([site, { found, missed }]) =>
      [...missed].flatMap(([key, miss]): Diagnostic[] => {
        if (found.has(key) || this.isAdded(key, miss) || this.isFairQuestion(site, key, miss)) return [];
        const place = this.program.placeOf(site);
        if (miss.holder === "list")
          return this.mistakesList(site, key, miss) ? [{ ...notOnAList(key, miss.keys), ...place }] : [];
        const { purpose } = this.program.usageOf(site);
        const harmful =
          purpose === "figure" || (purpose === "optional" && (miss.holder === "row" || wentWrong));
        if (!harmful || this.hasStandIn(site)) return [];
        return [{ ...noSuchColumn(key, miss.keys), ...place }];
      }),
    );
  }
}
