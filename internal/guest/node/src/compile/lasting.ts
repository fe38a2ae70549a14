// Turns a session cell's top-level declarations into assignments to globals.
// They then outlast the cell, can be declared again, and a function from an
// earlier cell sees the newest value.
import type { AnyNode, Pattern, VariableDeclaration } from "acorn";
import type { Edits } from "./edits";
import { HOOKS } from "./hooks";
import type { Import } from "./modules";

const BINDINGS = `${HOOKS}.bindings`;

/** The names that must not become globals, since Node and packages need the built-in ones. */
export interface Shadows {
  isBuiltIn(name: string): boolean;
  /** Those that earlier cells declared. */
  declared(): Iterable<string>;
}

export class LastingDeclarations {
  private readonly hoisted: string[] = [];
  private readonly assignments: string[] = [];
  private readonly shadowing: Set<string>;

  constructor(
    private readonly edits: Edits,
    private readonly shadows: Shadows,
  ) {
    this.shadowing = new Set(shadows.declared());
  }

  /** Rewrites a statement of the program's own body, other than `var`. */
  statement(node: AnyNode): void {
    if (node.type === "FunctionDeclaration" && node.id) {
      // Under its own name it would be a local, hiding later definitions from this cell's code.
      const { name } = node.id;
      this.edits.replace(node.id, `${HOOKS}_${name}`);
      this.hoist(name, `${BINDINGS}.named(${HOOKS}_${name},"${name}")`);
    } else if (node.type === "ClassDeclaration" && node.id) {
      const names = this.globals([node.id.name]);
      this.edits.wrap(
        node,
        `void(${BINDINGS}.open(${names}),${node.id.name}=`,
        `,${BINDINGS}.settle(${names}));`,
      );
    } else if (node.type === "VariableDeclaration" && (node.kind === "let" || node.kind === "const")) {
      const names = this.globals(declaredBy(node));
      this.terminate(node);
      this.assign(
        node,
        `${BINDINGS}.open(${names}),`,
        `,${BINDINGS}.settle(${names},${node.kind === "const"})`,
      );
      for (const declarator of node.declarations) {
        if (!declarator.init) this.edits.wrap(declarator, "", "=void 0");
      }
    }
  }

  /** Rewrites a `var` anywhere outside a function. */
  variable(node: VariableDeclaration, parent: AnyNode): void {
    for (const name of declaredBy(node)) this.hoist(name);
    if ((parent.type === "ForInStatement" || parent.type === "ForOfStatement") && parent.left === node) {
      this.edits.replace(keywordOf(node), "");
      return;
    }
    if (parent.type !== "ForStatement" || parent.init !== node) this.terminate(node);
    this.assign(node, "", "");
  }

  imports(names: Import["names"]): void {
    for (const [index, { local }] of names.entries()) this.hoist(local, `${HOOKS}.imported[${index}]`);
  }

  /** What must run before the cell's first line. */
  prologue(): string {
    const names = this.globals(this.hoisted);
    const locals = [...this.shadowing].map(
      (name) => `let ${name}=${BINDINGS}.inherit("${name}",()=>${name});`,
    );
    return `${locals.join("")}${BINDINGS}.open(${names});${this.assignments.join("")}${BINDINGS}.settle(${names});`;
  }

  private hoist(name: string, value?: string): void {
    this.hoisted.push(name);
    if (value) this.assignments.push(`${name}=${value};`);
  }

  /** Returns those of the names that become globals, as an array literal. */
  private globals(names: string[]): string {
    for (const name of names) if (this.shadows.isBuiltIn(name)) this.shadowing.add(name);
    return JSON.stringify(names.filter((name) => !this.shadowing.has(name)));
  }

  private assign(node: VariableDeclaration, before: string, after: string): void {
    // `void`, since a leading parenthesis would continue a line that has no semicolon.
    this.edits.replace(keywordOf(node), `void(${before}`);
    this.edits.wrap({ start: node.start, end: node.declarations.at(-1)?.end ?? node.end }, "", `${after})`);
  }

  private terminate(node: AnyNode): void {
    if (this.edits.source[node.end - 1] !== ";") this.edits.wrap(node, "", ";");
  }
}

function keywordOf({ start, kind }: VariableDeclaration): { start: number; end: number } {
  return { start, end: start + kind.length };
}

function declaredBy(node: VariableDeclaration): string[] {
  return node.declarations.flatMap((declarator) => namesIn(declarator.id));
}

function namesIn(pattern: Pattern | null): string[] {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern.name];
    case "ObjectPattern":
      return pattern.properties.flatMap((property) =>
        namesIn(property.type === "Property" ? property.value : property),
      );
    case "ArrayPattern":
      return pattern.elements.flatMap(namesIn);
    case "AssignmentPattern":
      return namesIn(pattern.left);
    case "RestElement":
      return namesIn(pattern.argument);
    default:
      return [];
  }
}
