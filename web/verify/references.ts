/** Finds the frames that a report loads. Only these go in its file. */
import type { AnyNode, CallExpression } from "acorn";
import type { Place } from "./diagnostic";
import { nameOf, type Source } from "./source";

export interface Reference extends Place {
  name: string;
}

export function isLoad(node: AnyNode | null): node is CallExpression {
  return node?.type === "CallExpression" && nameOf(node.callee) === "load_dataframe";
}

/** The texts that an argument can be: a literal, a choice of them, or a constant that is one. */
function textsOf(node: AnyNode | null | undefined, source: Source, depth = 0): string[] | undefined {
  if (!node || depth > 8) return undefined;
  if (node.type === "Literal" && typeof node.value === "string") return [node.value];
  if (node.type === "TemplateLiteral" && node.expressions.length === 0)
    return [node.quasis[0]?.value.cooked ?? ""];
  let choices: (AnyNode | null | undefined)[] = [];
  if (node.type === "ConditionalExpression") choices = [node.consequent, node.alternate];
  if (node.type === "Identifier") {
    const declarators = source.nodes.filter((other) => other.type === "VariableDeclarator");
    choices = declarators.filter(({ id }) => nameOf(id) === node.name).map(({ init }) => init);
  }
  const texts = choices.map((choice) => textsOf(choice, source, depth + 1));
  return texts.length > 0 && texts.every((text) => text !== undefined) ? texts.flat() : undefined;
}

export function findReferences(source: Source): Reference[] {
  const calls = source.nodes.filter(isLoad);
  if (calls.length === 0) {
    source.diagnostics.push({
      kind: "frame",
      message: "the report never calls load_dataframe",
      suggestion: 'take its numbers from a frame: const data = load_dataframe("name")',
    });
  }
  const references = new Map<string, Reference>();
  for (const call of calls) {
    const names = textsOf(call.arguments[0], source);
    if (!names) {
      source.complain(call, {
        kind: "frame",
        message: "the frame's name is computed, so its data can't be put in the report",
        suggestion: 'call load_dataframe("name") with a string for each frame, then choose among the results',
      });
    }
    for (const name of names ?? []) {
      if (!references.has(name)) references.set(name, { name, ...source.placeOf(call) });
    }
  }
  return [...references.values()];
}
