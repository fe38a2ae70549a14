/**
 * Rewrites a report, for the trial alone, so that it tells a watcher what it reads, adds up and makes:
 *
 *     row.sales             $gb.read(4, (row)).sales
 *     row[key]              $gb.read(5, (row))[$gb.key(5, (key))]
 *     "sales" in row        "sales" in $gb.read(3, (row))
 *     ({ sales }) => …      ({ sales, [$gb.pattern(6)]: {} = 0 }) => …
 *     sum + row.sales       $gb.sum(7, (sum)) + $gb.term(7, (…))
 *     <Chart />             $gb.made(8, (React.createElement(Chart)))
 *     Object.values         $gb.whole(9, (Object.values))
 *
 * The number is a site: one place in the code. Text is only ever inserted, so places can be traced back.
 */
import type { AnyNode, MemberExpression, ObjectPattern } from "acorn";
import { nameOf } from "../source";
import { isCallOf, keyOf, keyTestOf, type Tree } from "./tree";

export const watcherName = "$gb";

export interface Site {
  kind: "read" | "write" | "sum" | "element" | "whole";
  node: AnyNode;
  /** Of a read or a write, unless it is computed. */
  key: string | undefined;
}

interface Insertion {
  at: number;
  text: string;
  /** Among those at one place: closings first, from the innermost, and then openings, from the outermost. */
  order: number;
}

/** These see every column of a row that they are given. */
const wholeReaders = ["Object.values", "Object.entries", "Object.keys", "JSON.stringify"];

export class Instrumented {
  readonly sites: Site[] = [];
  readonly code: string;
  private readonly tree: Tree;
  private readonly insertions: Insertion[] = [];

  constructor(tree: Tree) {
    this.tree = tree;
    for (const node of tree.nodes) {
      if (node.type === "MemberExpression") this.watchMember(node);
      if (node.type === "ObjectPattern") this.watchPattern(node);
      if (isCallOf(node, "createElement")) this.wrap(node, "made", this.site("element", node));
      const test = keyTestOf(node);
      if (test) this.wrap(test.object, "read", this.site("read", node, test.key));
      this.watchSum(node);
    }
    this.insertions.sort((a, b) => a.at - b.at || a.order - b.order);
    const parts = this.insertions.map(
      ({ at, text }, index) => tree.code.slice(this.insertions[index - 1]?.at ?? 0, at) + text,
    );
    this.code = parts.join("") + tree.code.slice(this.insertions.at(-1)?.at ?? 0);
  }

  /** Takes a column (from 0) of the rewritten code back to the linked program's. */
  columnBefore(line: number, column: number): number {
    const lines = this.tree.code.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    const end = start + (lines[line - 1]?.length ?? 0);
    let added = 0;
    for (const { at, text } of this.insertions.filter(({ at }) => at >= start && at <= end)) {
      if (column < at - start + added + text.length) return Math.min(column - added, at - start);
      added += text.length;
    }
    return column - added;
  }

  private site(kind: Site["kind"], node: AnyNode, key = keyOf(node)): number {
    return this.sites.push({ kind, node, key }) - 1;
  }

  /** Parents are wrapped before their children, so the count of insertions is the depth. */
  private surround({ start, end }: AnyNode, before: string, after: string): void {
    const depth = this.insertions.length + 1;
    this.insertions.push({ at: start, text: before, order: depth }, { at: end, text: after, order: -depth });
  }

  private wrap(node: AnyNode, method: string, site: number): void {
    this.surround(node, `${watcherName}.${method}(${site}, (`, "))");
  }

  /** The `?.` that may skip a read, as the one in `a?.b.c` skips `.c`. */
  private guardOf(node: AnyNode): AnyNode | undefined {
    const inner =
      node.type === "MemberExpression" ? node.object : node.type === "CallExpression" && node.callee;
    if (!inner) return undefined;
    return (inner as MemberExpression).optional ? inner : this.guardOf(inner);
  }

  private isTarget(node: AnyNode): boolean {
    const parent = this.tree.parentOf(node);
    if (parent?.type === "Property")
      return this.tree.parentOf(parent)?.type === "ObjectPattern" && parent.value === node;
    if (parent?.type === "AssignmentExpression")
      return parent.left === node && !/^[-+*/]/.test(parent.operator);
    if (parent?.type === "UnaryExpression") return parent.operator === "delete";
    if (parent?.type === "ArrayPattern" || parent?.type === "RestElement") return true;
    return (
      /^(For(In|Of)Statement|AssignmentPattern)$/.test(parent?.type ?? "") &&
      (parent as { left: AnyNode }).left === node
    );
  }

  private isConstructor(node: AnyNode): boolean {
    const parent = this.tree.parentOf(node);
    if (parent?.type === "MemberExpression") return parent.object === node && this.isConstructor(parent);
    return parent?.type === "NewExpression" && parent.callee === node;
  }

  private watchMember(node: MemberExpression): void {
    const parent = this.tree.parentOf(node);
    if (wholeReaders.includes(this.tree.textOf(node))) {
      this.wrap(node, "whole", this.site("whole", node));
      return;
    }
    const isMethod = parent?.type === "CallExpression" && parent.callee === node;
    const isOwn = node.object.type === "Super" || node.property.type === "PrivateIdentifier";
    if (isMethod || isOwn || this.isConstructor(node)) return;
    const site = this.site(this.isTarget(node) ? "write" : "read", node);
    const guard = node.optional ? undefined : this.guardOf(node);
    if (guard?.type === "MemberExpression") {
      // A call around `a?.b` ends the chain, so the read begins another, and the watcher throws in its place.
      this.surround(node.object, `${watcherName}.readGuarded(${site}, (`, node.computed ? "))?." : "))?");
      this.wrap(guard.object, "guard", site);
    } else if (guard) {
      // A site that is not watched counts as one that never ran.
      return;
    } else {
      this.wrap(node.object, "read", site);
    }
    if (keyOf(node) === undefined) this.wrap(node.property, "key", site);
  }

  /** A pattern has no name for its object. A getter that every object inherits sees it. */
  private watchPattern(node: ObjectPattern): void {
    const properties = node.properties.filter((property) => property.type === "Property");
    const sites = properties.map((property) => {
      const site = this.site("read", property);
      if (property.computed && keyOf(property) === undefined) this.wrap(property.key, "key", site);
      return site;
    });
    const last = properties.at(-1);
    if (last) this.surround(last, "", `, [${watcherName}.pattern(${sites})]: {} = 0`);
  }

  /** `total += x`, `(totals[key] ?? 0) + x`, and `sum + x` where `sum` is what a reduce has so far. */
  private watchSum(node: AnyNode): void {
    const adds =
      (node.type === "BinaryExpression" || node.type === "AssignmentExpression") &&
      /^\+=?$/.test(node.operator);
    if (!adds || /Literal/.test(node.right.type)) return;
    const left = this.tree.textOf(node.left as AnyNode);
    if (node.type === "AssignmentExpression") {
      // The left side is read once more, so that must have no effects.
      if (/[(\n=]|\+\+|--/.test(left) || !this.tree.isRepeated(node)) return;
      const site = this.site("sum", node);
      this.surround(
        node.right,
        `(${watcherName}.sum(${site}, ${left}), ${watcherName}.term(${site}, (`,
        ")))",
      );
    } else if (this.isRunningTotal(node.left as AnyNode, node)) {
      const site = this.site("sum", node);
      this.wrap(node.left as AnyNode, "sum", site);
      this.wrap(node.right, "term", site);
    }
  }

  private isRunningTotal(left: AnyNode, sum: AnyNode): boolean {
    if (left.type === "LogicalExpression") return this.tree.textOf(left.right) === "0";
    if (left.type === "BinaryExpression")
      return left.operator === "+" && this.isRunningTotal(left.left as AnyNode, sum);
    const [parent, ...above] = this.tree.ancestorsOf(sum);
    if (parent?.type === "AssignmentExpression")
      return this.tree.textOf(parent.left as AnyNode) === this.tree.textOf(left);
    const callback = above.at(-1) ?? parent;
    const soFar = callback && "params" in callback ? nameOf(callback.params[0]) : undefined;
    const name = nameOf(left.type === "MemberExpression" ? left.object : left);
    return soFar !== undefined && soFar === name && isCallOf(this.tree.parentOf(callback), "reduce");
  }
}
