/** The names and texts that a report's code spells out, sorted by what they may come to mean. */
import type { AnyNode, ObjectExpression } from "acorn";
import { isCallOf, keyOf, type Tree } from "./tree";

export class Vocabulary {
  /** String literals that may be shown, or be used as a key: all but those that are only compared with. */
  readonly literals: { text: string; node: AnyNode }[] = [];
  readonly texts = new Set<string>();
  /** Keys of the code's own objects. */
  readonly keys = new Set<string>();
  /** Those that are given a text, as in `{ area: "region" }`, which may rename a column. */
  readonly aliases = new Map<string, string>();
  /** The keys of each object that the code computes, such as a group's totals. */
  readonly records: string[][] = [];
  readonly props = new Set<string>();
  /** Keys that some rows are given and others not, as in `big ? { ...row, big: true } : row`. */
  readonly occasional = new Set<string>();
  /** The names of columns in a hand-made table that are drawn by a function, and so need no value. */
  readonly drawn = new Set<string>();
  private readonly tree: Tree;

  constructor(tree: Tree) {
    this.tree = tree;
    for (const node of tree.nodes) {
      if (node.type === "ObjectExpression") this.addObject(node);
      if (node.type === "TemplateElement") this.addText(node.value.cooked ?? "", node);
      if (node.type === "Literal" && typeof node.value === "string" && !this.isOnlyCompared(node))
        this.addText(node.value, node);
    }
  }

  private addText(text: string, node: AnyNode): void {
    this.literals.push({ text, node });
    this.texts.add(text);
  }

  private isOnlyCompared(node: AnyNode): boolean {
    const parent = this.tree.parentOf(node);
    if (parent?.type === "BinaryExpression") return /^[=!]=/.test(parent.operator);
    if (parent?.type === "MemberExpression")
      return parent.property === node || /^(includes|has)$/.test(keyOf(parent) ?? "");
    if (parent?.type === "ArrayExpression" || parent?.type === "NewExpression")
      return this.isOnlyCompared(parent);
    const isList =
      parent?.type === "VariableDeclarator" && node.type !== "Literal" && node.type !== "Identifier";
    return isList && this.tree.usesOf(parent.id).every((use) => this.isOnlyCompared(use));
  }

  private addObject(node: ObjectExpression): void {
    const { tree } = this;
    const parent = tree.parentOf(node);
    const above = tree.ancestorsOf(node);
    const extendsRow =
      node.properties.some(({ type }) => type === "SpreadElement") ||
      isCallOf(parent, "assign") ||
      (/Logical|Conditional/.test(parent?.type ?? "") && tree.parentOf(parent)?.type === "SpreadElement");
    const callback = above.at(-1);
    const returns = tree.nodes.filter(
      (other) =>
        extendsRow && other.type === "ReturnStatement" && tree.ancestorsOf(other).at(-1) === callback,
    );
    const conditional =
      returns.length > 1 || above.some(({ type }) => /^(If|Conditional|Logical|Switch)/.test(type));
    // Options for a function, and the entries of a list that is written out, often lack a key on purpose.
    const isOptions = parent?.type === "CallExpression" && !isCallOf(parent, "push", "unshift", "set");
    const own = node.properties.flatMap((property) => keyOf(property) ?? []);
    const isConstant = node.properties.every(
      (property) => property.type === "Property" && property.value.type === "Literal",
    );
    const isAmounts =
      isConstant && node.properties.every((property) => tree.textOf(property).endsWith(": 0"));
    if (own.length > 0 && !isOptions && parent?.type !== "ArrayExpression" && (!isConstant || isAmounts))
      this.records.push(own);
    const isDrawn = node.properties.some((property) => /^(render|cell)$/.test(keyOf(property) ?? ""));
    const variable = parent?.type === "VariableDeclarator" ? tree.usesOf(parent.id) : [];
    const isListed = [node, ...variable].some((use) => isCallOf(tree.parentOf(use), "keys", "entries"));
    for (const property of node.properties) {
      const key = keyOf(property);
      if (key === undefined || property.type !== "Property") continue;
      (tree.elementOf(node) ? this.props : this.keys).add(key);
      if (isListed) this.addText(key, property);
      const { value } = property.value as { value?: unknown };
      if (conditional && !tree.elementOf(node) && (extendsRow || value === true)) this.occasional.add(key);
      if (typeof value === "string" && isListed) this.aliases.set(key, value);
      if (isDrawn && typeof value === "string") this.drawn.add(value);
    }
  }
}
