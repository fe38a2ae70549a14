import { type AnyNode, type Node, type Program, parse } from "acorn";
import { full } from "acorn-walk";
import { type Diagnostic, type Locate, locator, type Place } from "./diagnostic";

/** A report's compiled code, parsed, with the edits and the complaints made about it so far. */
export class Source {
  readonly tree: Program;
  /** Every expression and statement, children before their parents. */
  readonly nodes: AnyNode[] = [];
  readonly diagnostics: Diagnostic[] = [];
  private readonly edits: { start: number; end: number; text: string }[] = [];
  private readonly locate: Locate;
  private readonly code: string;

  constructor(code: string, sourceMap: string) {
    this.code = code;
    this.locate = locator(sourceMap);
    this.tree = parse(code, { ecmaVersion: "latest", sourceType: "module", locations: true });
    full(this.tree, (node) => this.nodes.push(node));
  }

  placeOf({ loc }: Node): Place {
    return loc ? this.locate(loc.start.line, loc.start.column) : {};
  }

  complain(node: Node, diagnostic: Diagnostic): void {
    this.diagnostics.push({ ...diagnostic, ...this.placeOf(node) });
  }

  /** All the text that the code spells out, JSX's included. */
  strings(): string[] {
    return this.nodes.flatMap((node) =>
      node.type === "Literal" && typeof node.value === "string" ? [node.value] : [],
    );
  }

  /** Lines keep their numbers, and what follows a shorter text keeps its column, so the source map stays true. */
  replace(start: number, end: number, text = ""): void {
    const blank = this.code.slice(start, end).replace(/[^\n]/g, " ");
    this.edits.push({ start, end, text: text + blank.replace(new RegExp(`^ {0,${text.length}}`), "") });
  }

  edited(): string {
    let position = 0;
    let result = "";
    for (const { start, end, text } of this.edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
      result += this.code.slice(position, start) + text;
      position = end;
    }
    return result + this.code.slice(position);
  }
}

/** The name of an identifier, or of the property in `a.name`. */
export function nameOf(node: AnyNode | null | undefined): string | undefined {
  if (node?.type === "MemberExpression" && !node.computed) return nameOf(node.property);
  return node?.type === "Identifier" ? node.name : undefined;
}
