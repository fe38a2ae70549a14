import { type AnyNode, type Options, type Program, parse } from "acorn";
import { CompileError, type Source } from "./source";

// Models mix the two module systems freely, so both are accepted at once.
const OPTIONS: Options = {
  ecmaVersion: "latest",
  allowImportExportEverywhere: true,
  allowAwaitOutsideFunction: true,
  allowReturnOutsideFunction: true,
  locations: true,
};

export interface Parsed {
  text: string;
  program: Program;
}

export function parseSource(source: Source, isCell: boolean): Parsed {
  const text = source.javascript.replace(/^\uFEFF?#!/, "//");
  let program: Program;
  try {
    program = parse(text, OPTIONS);
  } catch (error) {
    const retried = isCell && withFinalObject(text, text.lastIndexOf("\n{") + 1);
    if (retried) return retried;
    throw CompileError.fromParser(error, source);
  }
  const last = program.body.findLast((statement) => statement.type !== "EmptyStatement");
  return (
    (isCell && last?.type === "BlockStatement" && withFinalObject(text, last.start)) || { text, program }
  );
}

/** Reads a closing `{a, b}` as an object, as a REPL does, where the grammar sees a block. */
function withFinalObject(original: string, start: number): Parsed | undefined {
  if (original[start] !== "{") return undefined;
  const text = `${original.slice(0, start)};(${original.slice(start).trimEnd().replace(/;$/, "")}\n)`;
  try {
    return { text, program: parse(text, OPTIONS) };
  } catch {
    return undefined;
  }
}

export function lineOf(node: AnyNode): number {
  return node.loc?.start.line ?? 1;
}

const OWN_SCOPE = new Set([
  "FunctionDeclaration",
  "FunctionExpression",
  "ArrowFunctionExpression",
  "StaticBlock",
]);

export interface Visit {
  node: AnyNode;
  parent: AnyNode;
  /** Outside every function. */
  topLevel: boolean;
}

/** Visits every node, each before its children. */
export function walk(program: Program, visit: (visit: Visit) => void): void {
  const stack: Visit[] = program.body.map((node) => ({ node, parent: program, topLevel: true }));
  for (let next = stack.pop(); next; next = stack.pop()) {
    visit(next);
    const parent = next.node;
    const topLevel = next.topLevel && !OWN_SCOPE.has(parent.type);
    for (const field of Object.values(parent) as unknown[]) {
      if (typeof field !== "object") continue;
      for (const node of (Array.isArray(field) ? field : [field]) as (AnyNode | null)[]) {
        if (node?.type) stack.push({ node, parent, topLevel });
      }
    }
  }
}
