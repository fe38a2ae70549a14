/** Explains names that a report imports in vain or forgot to import, and what else it throws. */
import type { Module } from "../../frame/program";
import { type Diagnostic, didYouMean, listOf } from "../diagnostic";
import type { Binding } from "../imports";
import { watcherName } from "./instrument";

type Modules = Record<string, Module>;

/** In the order in which to suggest them. */
const paths = {
  kit: "@/components/charts",
  ui: "@/components/ui",
  recharts: "recharts",
  react: "react",
  classes: "@/lib/utils",
};

function suggestImport(name: string, modules: Modules): string | undefined {
  const [, path] = Object.entries(paths).find(([module]) => Object.hasOwn(modules[module] ?? {}, name)) ?? [];
  return path && `import { ${name} } from "${path}"`;
}

export function missingExports(bindings: Binding[], modules: Modules): Diagnostic[] {
  return bindings.flatMap(({ module, path, name, used, line = 0, column = 0 }) => {
    const exported = Object.keys(modules[module] ?? {});
    const mayBeType =
      !used &&
      (["react", "recharts", "lucide"].includes(module) || /(Props|Config|Option|Column|Def)s?$/.test(name));
    if (name === "*" || mayBeType || exported.includes(name)) return [];
    const suggestion =
      name === "load_dataframe"
        ? "load_dataframe needs no import; remove it from this one"
        : (suggestImport(name, modules) ?? didYouMean(name, exported) ?? `it has ${listOf(exported)}`);
    return [{ kind: "import", message: `"${path}" has no export "${name}"`, suggestion, line, column }];
  });
}

export function explain(error: unknown, modules: Modules): Diagnostic {
  // V8 quotes the expression at fault, which here is the instrumented one.
  const message = String(error).replace(new RegExp(`\\${watcherName}\\.\\w+\\(\\.\\.\\.\\)`, "g"), "(…)");
  const [, name] = /^ReferenceError: (\w+) is not defined/.exec(message) ?? [];
  const unimported =
    name && (suggestImport(name, modules) ?? "define it or import it; icons are in lucide-react");
  const notRows = /is not a function/.test(message)
    ? "load_dataframe returns a plain array of row objects; dates in it are ISO text"
    : undefined;
  const isNull = /of null/.test(message) ? "an empty cell is null; allow for it with ?. or ??" : undefined;
  return { kind: "exception", message, suggestion: unimported || notRows || isNull };
}
