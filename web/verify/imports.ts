/** Checks a report's imports, and turns them into constants read from `__modules`. */
import type { ImportDeclaration } from "acorn";
import type { Place } from "./diagnostic";
import { nameOf, type Source } from "./source";

const uiPaths = "alert badge button card input label progress select separator skeleton table tabs".split(
  " ",
);

/** Import paths, and the names that frame/program.ts gives their modules. */
const modules = new Map([
  ["react", "react"],
  ["recharts", "recharts"],
  ["lucide-react", "lucide"],
  ["@/components/charts", "kit"],
  ["@/components/ui", "ui"],
  ...uiPaths.map((name) => [`@/components/ui/${name}`, "ui"] as const),
  ["@/lib/utils", "classes"],
  ["clsx", "classes"],
]);

const onOffer = `a report can import react, recharts, lucide-react, @/components/charts and @/components/ui/{${uiPaths.join(",")}}`;

export interface Binding extends Place {
  module: string;
  path: string;
  /** "*" is the whole module. */
  name: string;
  local: string;
  /** An unused name may be a type, which no module has at run time. */
  used: boolean;
}

function bind(declaration: ImportDeclaration, source: Source, used: Set<unknown>): Binding[] {
  const path = String(declaration.source.value);
  const locals = declaration.specifiers.map(({ local }) => local.name);
  const module = modules.get(path);
  if (!module) {
    const suggestion = locals.includes("load_dataframe")
      ? "load_dataframe needs no import; remove this one"
      : onOffer;
    source.complain(declaration.source, { kind: "import", message: `unknown import "${path}"`, suggestion });
    return [];
  }
  return declaration.specifiers.map((specifier) => {
    const local = specifier.local.name;
    let name = "*";
    if (specifier.type === "ImportSpecifier") name = nameOf(specifier.imported) ?? "";
    // `import Card from "@/components/ui/card"` means the export of that name.
    if (specifier.type === "ImportDefaultSpecifier" && module !== "react" && module !== "recharts")
      name = local;
    return { module, path, name, local, used: used.has(local), ...source.placeOf(specifier) };
  });
}

export function linkImports(source: Source): { bindings: Binding[]; header: string } {
  const used = new Set(source.nodes.map((node) => node.type === "Identifier" && node.name));
  const bindings: Binding[] = [];
  for (const node of source.nodes) {
    if (node.type === "ImportDeclaration") {
      bindings.push(...bind(node, source, used));
      source.replace(node.start, node.end);
    }
    const isRequire =
      node.type === "CallExpression" && node.callee.type === "Identifier" && node.callee.name === "require";
    const isReexport =
      node.type === "ExportAllDeclaration" || (node.type === "ExportNamedDeclaration" && node.source);
    const isDynamic =
      node.type === "ImportExpression" || (node.type === "MetaProperty" && node.meta.name === "import");
    if (isRequire || isReexport || isDynamic) {
      source.complain(node, {
        kind: "import",
        message: "only import statements can load a module",
        suggestion: onOffer,
      });
    }
  }
  const constants = bindings.map(({ module, name, local }) => {
    const member = name === "*" ? "" : `[${JSON.stringify(name)}]`;
    return `const ${local} = __modules.${module}${member};`;
  });
  return { bindings, header: constants.join(" ") };
}
