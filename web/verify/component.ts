/** Finds the component that is the report, however the code offers it. */
import type { AnyNode, Function as FunctionNode } from "acorn";
import { isLoad } from "./references";
import { nameOf, type Source } from "./source";

const anonymous = "__report";

interface Declared {
  name: string;
  value: AnyNode;
  exported: boolean;
}

function declaredBy(statement: AnyNode, exported = false): Declared[] {
  switch (statement.type) {
    case "ExportNamedDeclaration":
    case "ExportDefaultDeclaration":
      return statement.declaration ? declaredBy(statement.declaration, true) : [];
    case "VariableDeclaration":
      return statement.declarations.flatMap(({ id, init }) =>
        id.type === "Identifier" && init ? [{ name: id.name, value: init, exported }] : [],
      );
    case "FunctionDeclaration":
    case "ClassDeclaration":
      return statement.id ? [{ name: statement.id.name, value: statement, exported }] : [];
    default:
      return [];
  }
}

function isFunction(node: AnyNode): node is AnyNode & FunctionNode {
  return node.type.includes("Function");
}

function canBeComponent({ value }: Declared): boolean {
  const wrapped =
    value.type === "CallExpression" && ["memo", "forwardRef"].includes(nameOf(value.callee) ?? "");
  return wrapped || isFunction(value) || value.type.startsWith("Class");
}

/** Removes the export keywords, and returns the name of the default export. */
function removeExports(source: Source): string | undefined {
  let name: string | undefined;
  for (const statement of source.tree.body) {
    if (statement.type === "ExportNamedDeclaration") {
      source.replace(statement.start, statement.declaration?.start ?? statement.end);
      name ??= nameOf(statement.specifiers.find(({ exported }) => nameOf(exported) === "default")?.local);
    }
    if (statement.type === "ExportDefaultDeclaration") {
      name = declaredBy(statement)[0]?.name ?? anonymous;
      source.replace(
        statement.start,
        statement.start + "export default".length,
        name === anonymous ? `var ${anonymous}=` : "",
      );
      source.replace(statement.end, statement.end, ";");
    }
  }
  return name;
}

/** With no default export, the report is the JSX that ends the code, or the last component that no other uses. */
function guess(source: Source, declared: Declared[]): string | undefined {
  const last = source.tree.body.at(-1);
  if (
    last?.type === "ExpressionStatement" &&
    last.expression.type === "CallExpression" &&
    nameOf(last.expression.callee) === "createElement"
  ) {
    source.replace(last.start, last.start, `var ${anonymous}=()=>`);
    return anonymous;
  }
  const calls = source.nodes.filter((node) => node.type === "CallExpression");
  const used = new Set(
    calls.map(({ callee, arguments: [first] }) =>
      nameOf(nameOf(callee) === "createElement" ? first : callee),
    ),
  );
  const rank = ({ name, exported }: Declared) =>
    4 * Number(/^[A-Z]/.test(name)) + 2 * Number(!used.has(name)) + Number(exported);
  return declared
    .filter(canBeComponent)
    .toSorted((a, b) => rank(a) - rank(b))
    .at(-1)?.name;
}

/** A component that is async only to await its frames becomes a plain one, in which hooks work. */
function dropNeedlessAsync(source: Source, component: AnyNode): void {
  if (!isFunction(component) || !component.async) return;
  const within = (inner: AnyNode, outer: AnyNode) =>
    inner !== outer && inner.start >= outer.start && inner.end <= outer.end;
  const own = source.nodes.filter((node) => within(node, component));
  const nested = own.filter(isFunction);
  const blanks: [number, number][] = [[component.start, component.start + "async".length]];
  for (const node of own) {
    if (nested.some((other) => within(node, other))) continue;
    if (node.type === "ForOfStatement" && node.await) return;
    if (node.type !== "AwaitExpression") continue;
    const call = node.argument;
    if (call.type !== "CallExpression") return;
    const [list] = call.arguments;
    const loadsAll =
      nameOf(call.callee) === "all" && list?.type === "ArrayExpression" && list.elements.every(isLoad);
    if (!loadsAll && !isLoad(node.argument)) return;
    blanks.push([node.start, loadsAll ? call.callee.end : node.start + "await".length]);
  }
  for (const [start, end] of blanks) source.replace(start, end);
}

export function findComponent(source: Source): string | undefined {
  const declared = source.tree.body.flatMap((statement) => declaredBy(statement));
  const name = removeExports(source) ?? guess(source, declared);
  const exported = source.tree.body.find(
    (statement) => statement.type === "ExportDefaultDeclaration",
  )?.declaration;
  const components = declared
    .filter((each) => each.name === name || /^[A-Z]/.test(each.name))
    .map(({ value }) => value);
  for (const component of new Set([...components, ...(exported ? [exported] : [])]))
    dropNeedlessAsync(source, component);
  if (!name) {
    source.diagnostics.push({
      kind: "render",
      message: "the code defines no component",
      suggestion: "write export default function Report() { … } and return JSX from it",
    });
  }
  return name;
}
