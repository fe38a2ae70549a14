// Takes import and export statements out of a program, noting what they meant.
import type {
  AnyNode,
  ExportDefaultDeclaration,
  ExportNamedDeclaration,
  Identifier,
  ImportDeclaration,
  Literal,
  Program,
} from "acorn";
import type { Edits } from "./edits";
import { HOOKS } from "./hooks";
import { lineOf } from "./parse";

export interface Import {
  specifier: string;
  line: number;
  /** What each local name is bound to. No `imported` means the whole namespace. */
  names: { local: string; imported?: string }[];
}

export interface ModuleSyntax {
  used: boolean;
  imports: Import[];
  /** The local names of the exports `main` and `default`. */
  main: string;
  default?: string;
  /** The top-level statements, with declarations in place of their exports. */
  statements: AnyNode[];
}

export function removeModuleSyntax(program: Program, edits: Edits): ModuleSyntax {
  const found: ModuleSyntax = { used: false, imports: [], main: "main", statements: [] };
  for (const node of program.body) {
    switch (node.type) {
      case "ImportDeclaration":
        found.imports.push(readImport(node));
        edits.replace(node, ";");
        break;
      case "ExportNamedDeclaration":
        removeNamedExport(node, edits, found);
        break;
      case "ExportDefaultDeclaration":
        removeDefaultExport(node, edits, found);
        break;
      case "ExportAllDeclaration":
        found.imports.push({ specifier: nameOf(node.source), line: lineOf(node), names: [] });
        edits.replace(node, ";");
        break;
      default:
        found.statements.push(node);
        continue;
    }
    found.used = true;
  }
  return found;
}

function nameOf(node: Identifier | Literal): string {
  return node.type === "Identifier" ? node.name : String(node.value);
}

function readImport(node: ImportDeclaration): Import {
  const names = node.specifiers.map((specifier) => {
    const local = specifier.local.name;
    if (specifier.type === "ImportNamespaceSpecifier") return { local };
    return { local, imported: specifier.type === "ImportSpecifier" ? nameOf(specifier.imported) : "default" };
  });
  return { specifier: nameOf(node.source), line: lineOf(node), names };
}

function removeNamedExport(node: ExportNamedDeclaration, edits: Edits, found: ModuleSyntax): void {
  if (node.declaration) {
    edits.replace({ start: node.start, end: node.declaration.start }, ";");
    found.statements.push(node.declaration);
    return;
  }
  edits.replace(node, ";");
  const names: Import["names"] = [];
  for (const specifier of node.specifiers) {
    const exported = nameOf(specifier.exported);
    if (exported !== "main" && exported !== "default") continue;
    const local = node.source ? `${HOOKS}$${exported}` : nameOf(specifier.local);
    found[exported] = local;
    names.push({ local, imported: nameOf(specifier.local) });
  }
  if (node.source) found.imports.push({ specifier: nameOf(node.source), line: lineOf(node), names });
}

function removeDefaultExport(node: ExportDefaultDeclaration, edits: Edits, found: ModuleSyntax): void {
  const { declaration } = node;
  if (
    (declaration.type === "FunctionDeclaration" || declaration.type === "ClassDeclaration") &&
    declaration.id
  ) {
    edits.replace({ start: node.start, end: declaration.start }, ";");
    found.default = declaration.id.name;
    found.statements.push(declaration);
    return;
  }
  // Not up to the declaration's start, which is past any parenthesis.
  const end = edits.source.indexOf("default", node.start) + "default".length;
  edits.wrap(node, "", ";");
  edits.replace({ start: node.start, end }, `${HOOKS}.defaultExport=`);
}
