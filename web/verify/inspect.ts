/** The first task of verification. It reads a report's code and runs none of it. */
import type { Icon } from "../frame/messages";
import { compileClasses } from "./classes";
import { findComponent } from "./component";
import { type Diagnostic, locator } from "./diagnostic";
import { findIcons } from "./icons";
import { type Binding, linkImports } from "./imports";
import { findReferences, type Reference } from "./references";
import { Source } from "./source";

interface Inspection {
  diagnostics: Diagnostic[];
  references?: Reference[];
  bindings?: Binding[];
  icons?: Record<string, Icon>;
  styles?: string;
  bundle?: string;
  /** A function expression, with one line before the compiled code's first. */
  program?: string;
}

/** What frame/bundles/common.ts exports. Importing it here would load Recharts for nothing. */
const common =
  /^((Area|Bar|Line|Pie|Scatter)(Chart)?|[XYZ]Axis|Label(List)?|CartesianGrid|Cell|ComposedChart|Legend|ReferenceLine|ResponsiveContainer|Tooltip)$/;

/** The smallest of frame/bundles that has all that the report uses. */
function bundleFor(bindings: Binding[]): string {
  const names = (module: string) =>
    bindings.filter((each) => each.used && each.module === module).map(({ name }) => name);
  if (!names("recharts").every((name) => common.test(name))) return "full.js";
  return names("recharts").length > 0 || names("kit").some((name) => /\*|Chart$/.test(name))
    ? "charts.js"
    : "plain.js";
}

export async function run({ code, sourceMap }: { code: string; sourceMap: string }): Promise<Inspection> {
  let source: Source;
  try {
    source = new Source(code, sourceMap);
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number; column: number } };
    const place = loc && locator(sourceMap)(loc.line, loc.column);
    return { diagnostics: [{ kind: "syntax", message: message.replace(/ \(\d+:\d+\)$/, ""), ...place }] };
  }
  const { bindings, header } = linkImports(source);
  const icons = findIcons(source, bindings);
  const references = findReferences(source);
  const component = findComponent(source);
  if (source.diagnostics.length > 0) return { diagnostics: source.diagnostics, references };
  return {
    diagnostics: [],
    references,
    bindings,
    icons,
    styles: await compileClasses(source),
    bundle: bundleFor(bindings),
    program: `async function (__modules) { "use strict"; ${header}\n${source.edited()}\nreturn ${component};\n}`,
  };
}
