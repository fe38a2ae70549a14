/** The linked program, parsed, for questions about where a node stands. */
import { type AnyNode, parse } from "acorn";
import { nameOf } from "../source";

export function isCallOf(node: AnyNode | undefined, ...names: string[]): boolean {
  return node?.type === "CallExpression" && names.includes(nameOf(node.callee) ?? "");
}

/** The name of a property that is spelt out, as in `a.name`, `a["name"]` and `{ name: 1 }`. */
export function keyOf(node: AnyNode | undefined): string | undefined {
  if (node?.type !== "Property" && node?.type !== "MemberExpression") return undefined;
  const key = node.type === "Property" ? node.key : node.property;
  if (key.type === "Literal") return typeof key.value === "string" ? key.value : undefined;
  return key.type === "Identifier" && !node.computed ? key.name : undefined;
}

function isKeysCall(node: AnyNode): boolean {
  if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return false;
  return nameOf(node.callee.object) === "Object" && keyOf(node.callee) === "keys";
}

/**
 * What `"name" in object`, `Object.hasOwn(object, "name")` or `object.hasOwnProperty("name")` asks.
 * So does `keys.includes("name")`, if the list turns out to be an object's keys.
 */
export function keyTestOf(node: AnyNode): { object: AnyNode; key: string } | undefined {
  let operands: AnyNode[] = [];
  if (node.type === "BinaryExpression" && node.operator === "in") operands = [node.right, node.left];
  if (node.type === "CallExpression" && node.callee.type === "MemberExpression" && !node.callee.optional) {
    const { callee } = node;
    const isNamed = callee.object.type === "Identifier";
    const mayBeKeys = isNamed || isKeysCall(callee.object);
    if ((keyOf(callee) === "hasOwnProperty" && isNamed) || (keyOf(callee) === "includes" && mayBeKeys))
      operands = [callee.object, ...node.arguments];
    if (keyOf(callee) === "hasOwn" || (keyOf(callee) === "call" && keyOf(callee.object) === "hasOwnProperty"))
      operands = node.arguments;
  }
  const [object, key] = operands;
  return object && key?.type === "Literal" && typeof key.value === "string"
    ? { object, key: key.value }
    : undefined;
}

export function contains(outer: AnyNode, inner: AnyNode): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}

export class Tree {
  readonly code: string;
  /** Parents come before their children. The first line, which links the imports, is left out. */
  readonly nodes: AnyNode[] = [];
  private readonly parents = new Map<AnyNode, AnyNode>();
  private readonly variables = new Map<string, AnyNode[]>();

  constructor(program: string) {
    this.code = `(${program})`;
    this.visit(parse(this.code, { ecmaVersion: "latest", locations: true }));
  }

  private visit(node: AnyNode): void {
    if (node.loc?.start.line !== 1) this.nodes.push(node);
    if (node.type === "Identifier" && !this.variables.get(node.name)?.push(node))
      this.variables.set(node.name, [node]);
    for (const [role, held] of Object.entries(node)) {
      const isName = (role === "key" || role === "property") && !(node as { computed?: boolean }).computed;
      for (const child of isName ? [] : [held].flat()) {
        if (typeof child?.type !== "string") continue;
        this.parents.set(child, node);
        this.visit(child);
      }
    }
  }

  parentOf(node: AnyNode | undefined): AnyNode | undefined {
    return node && this.parents.get(node);
  }

  /** From the parent up to the nearest function. */
  ancestorsOf(node: AnyNode): AnyNode[] {
    const parent = this.parentOf(node);
    if (!parent) return [];
    return parent.type.includes("Function") ? [parent] : [parent, ...this.ancestorsOf(parent)];
  }

  /** Whether a node is in a loop, or in a function that is handed to another, such as `forEach`. */
  isRepeated(node: AnyNode): boolean {
    const above = this.ancestorsOf(node);
    return (
      above.some(({ type }) => /^(For|While|DoWhile)/.test(type)) ||
      this.parentOf(above.at(-1))?.type === "CallExpression"
    );
  }

  textOf(node: AnyNode): string {
    return this.code.slice(node.start, node.end);
  }

  /** Where a variable's name stands again, in the function that declares it. */
  usesOf(declared: AnyNode): AnyNode[] {
    const scope = this.ancestorsOf(declared).at(-1) ?? declared;
    const namesakes = this.variables.get(nameOf(declared) ?? "") ?? [];
    return namesakes.filter((other) => other.start !== declared.start && contains(scope, other));
  }

  /** The JSX element whose props an object literal is, if it is that. */
  elementOf(literal: AnyNode | undefined): AnyNode | undefined {
    const call = this.parentOf(literal);
    const isProps = call?.type === "CallExpression" && call.arguments[1] === literal;
    return isProps && isCallOf(call, "createElement") ? call : undefined;
  }

  /** The JSX prop that a node is part of. */
  propOf(node: AnyNode): AnyNode | undefined {
    const nearest = this.ancestorsOf(node).find(
      (above) => isCallOf(above, "createElement") || this.elementOf(this.parentOf(above)),
    );
    return nearest?.type === "Property" ? nearest : undefined;
  }
}
