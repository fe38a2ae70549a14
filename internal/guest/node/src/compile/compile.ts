// Makes a function of the user's code, with every line where the user put it.
import { compileFunction } from "node:vm";
import type { AnyNode } from "acorn";
import { Edits } from "./edits";
import { HOOKS, MODULE_SCOPE } from "./hooks";
import { LastingDeclarations, type Shadows } from "./lasting";
import { type Import, type ModuleSyntax, removeModuleSyntax } from "./modules";
import { lineOf, parseSource, walk } from "./parse";
import { CompileError, type Source } from "./source";

export interface Compiled {
  /** To be loaded first, and passed in the hooks. */
  imports: Import[];
  /** Whether Node would take the code for an ES module. */
  isModule: boolean;
  /** Takes the module scope and the hooks, and returns the code as a function. */
  bind: (...scope: unknown[]) => () => unknown;
}

const STACKLESS = new Set(["Literal", "TemplateLiteral", "ObjectExpression", "BinaryExpression"]);

/** A cell returns its last expression. Given shadows, declarations last. */
export function compile(source: Source, isCell: boolean, shadows?: Shadows): Compiled {
  const { text, program } = parseSource(source, isCell);
  const edits = new Edits(text);
  const syntax = removeModuleSyntax(program, edits);
  const lasting = shadows && new LastingDeclarations(edits, shadows);
  for (const statement of syntax.statements) lasting?.statement(statement);

  const last = syntax.statements.findLast((statement) => statement.type !== "EmptyStatement");
  if (isCell && last?.type === "ExpressionStatement") edits.wrap(last, "return ", "");

  let isAsync = false;
  walk(program, ({ node, parent, topLevel }) => {
    isAsync ||= topLevel && awaits(node);
    if (node.type === "AwaitExpression" && topLevel) {
      edits.wrap(node.argument, ` ${HOOKS}.awaiting(${lineOf(node)},(`, "))");
    } else if (node.type === "ThrowStatement" && STACKLESS.has(node.argument.type)) {
      edits.wrap(node.argument, ` ${HOOKS}.throwing(${lineOf(node)},`, ")");
    } else if (
      node.type === "ImportExpression" ||
      (node.type === "MetaProperty" && node.meta.name === "import")
    ) {
      const keyword = { start: node.start, end: node.start + "import".length };
      edits.replace(keyword, node.type === "ImportExpression" ? `${HOOKS}.import` : HOOKS);
    } else if (node.type === "VariableDeclaration" && node.kind === "var" && topLevel) {
      lasting?.variable(node, parent);
    }
  });

  // A session's cells are all alike, whichever of them happen to import.
  const isStrict = (syntax.used && !lasting) || program.body.some(isUseStrict);
  const opening = `return ${isAsync ? "async " : ""}function(){${isStrict ? '"use strict";' : ""}`;
  return {
    imports: syntax.imports,
    isModule: syntax.used || isAsync,
    bind: toFunction(`${opening}${prologue(syntax, lasting)}\n${edits.apply()}\n}`, source),
  };
}

function awaits(node: AnyNode): boolean {
  return (
    node.type === "AwaitExpression" ||
    (node.type === "ForOfStatement" && node.await) ||
    (node.type === "VariableDeclaration" && node.kind === "await using")
  );
}

function isUseStrict(node: AnyNode): boolean {
  return node.type === "ExpressionStatement" && node.directive === "use strict";
}

function prologue(syntax: ModuleSyntax, lasting?: LastingDeclarations): string {
  const names = syntax.imports.flatMap((statement) => statement.names);
  lasting?.imports(names);
  const declarations =
    lasting?.prologue() ?? `const[${names.map(({ local }) => local).join()}]=${HOOKS}.imported;`;
  const main = `typeof ${syntax.main}==="undefined"?void 0:${syntax.main}`;
  const defaultExport = syntax.default ?? `${HOOKS}.defaultExport`;
  return `${declarations}${HOOKS}.findMain=()=>[${main},${defaultExport}];`;
}

function toFunction(body: string, source: Source): Compiled["bind"] {
  try {
    return compileFunction(body, [...MODULE_SCOPE, HOOKS], {
      filename: source.name,
      lineOffset: -1,
    }) as Compiled["bind"];
  } catch (error) {
    // Syntax that the parser knows and this Node doesn't. The stack begins with the position.
    const line = error instanceof SyntaxError && /^.*:(\d+)\n/.exec(error.stack ?? "")?.[1];
    throw line ? new CompileError(error.message, source.originalLine(Number(line))) : error;
  }
}
