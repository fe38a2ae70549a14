/** A report made ready for its trials: instrumented, with the means to name a place in its source. */
import { runInThisContext } from "node:vm";
import type { AnyNode } from "acorn";
import type { Program as Linked } from "../../frame/program";
import { type Diagnostic, type Locate, locator, type Place } from "../diagnostic";
import { Instrumented, type Site } from "./instrument";
import { type Usage, usageOf } from "./purpose";
import { keyTestOf, Tree } from "./tree";
import { Vocabulary } from "./vocabulary";

export class Program {
  readonly tree: Tree;
  readonly vocabulary: Vocabulary;
  readonly sites: Site[];
  readonly run: Linked;
  private readonly instrumented: Instrumented;
  private readonly locate: Locate;
  private readonly usages = new Map<Site, Usage>();

  constructor(linked: string, sourceMap: string) {
    this.tree = new Tree(linked);
    this.vocabulary = new Vocabulary(this.tree);
    this.instrumented = new Instrumented(this.tree);
    this.sites = this.instrumented.sites;
    this.locate = locator(sourceMap);
    this.run = runInThisContext(this.instrumented.code, { filename: "report.js" });
  }

  /** The linked program has one line before the compiled code's first. */
  placeOf(site: { node: AnyNode } | undefined): Place {
    const node = site?.node.type === "MemberExpression" ? site.node.property : site?.node;
    return node?.loc ? this.locate(node.loc.start.line - 1, node.loc.start.column) : {};
  }

  /** The deepest place of a stack trace that is in the report's own code. */
  placeIn(stack: string | undefined): Place {
    const [, line, column] = (/report\.js:(\d+):(\d+)/.exec(stack ?? "") ?? []).map(Number);
    return line && column ? this.locate(line - 1, this.instrumented.columnBefore(line, column - 1)) : {};
  }

  usageOf(site: Site): Usage {
    const usage = this.usages.get(site) ?? usageOf(site.node, this.tree);
    this.usages.set(site, usage);
    return usage;
  }

  /** The same for two reads of one object. */
  objectOf({ node }: Site): unknown {
    const object = node.type === "MemberExpression" ? node.object : keyTestOf(node)?.object;
    return object ? this.tree.textOf(object) : this.tree.parentOf(node);
  }

  /** A number this long has been rounded before it is compared, and a frame holds it as text. */
  roundedComparisons(): Diagnostic[] {
    return this.tree.nodes.flatMap((node) => {
      const parent = this.tree.parentOf(node);
      const isLong =
        node.type === "Literal" && typeof node.value === "number" && node.value > Number.MAX_SAFE_INTEGER;
      if (!isLong || parent?.type !== "BinaryExpression" || !/^[=!]=/.test(parent.operator)) return [];
      const message = "this integer is too long for a JavaScript number, which rounds it";
      return [
        {
          kind: "field",
          message,
          suggestion: "a frame holds it as text; put it in quotes",
          ...this.placeOf({ node }),
        },
      ];
    });
  }
}
