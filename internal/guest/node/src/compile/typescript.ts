// Turns TypeScript into JavaScript. Types are removed, not checked.
import { createRequire, SourceMap, type SourceMapPayload, type SourceMapping } from "node:module";
import type * as TypeScript from "typescript";
import { parseSource } from "./parse";
import { CompileError, plainSource, type Source } from "./source";
import type * as Sucrase from "./sucrase";

const load = createRequire(__filename);

// Sucrase takes a millisecond and keeps every line in place, but it drops
// namespaces and passes these others through. A false match is only slower.
const NEEDS_COMPILER =
  /\b(?:namespace|module)\s+[\w$.]+\s*\{|(?:^|[{(;,])\s*@[a-z_$]|\b(?:accessor|using)\s+[\w$#]+\s*[:=;]/im;

/** With keepImports, imports stay even if this code doesn't use them: a later cell may. */
export function fromTypeScript(name: string, code: string, keepImports: boolean): Source {
  if (NEEDS_COMPILER.test(code)) return compile(name, code, keepImports);
  const { transform } = load("./sucrase.js") as typeof Sucrase;
  try {
    const stripped = transform(code, {
      transforms: ["typescript"],
      disableESTransforms: true,
      keepUnusedImports: keepImports,
    });
    return plainSource(name, code, stripped.code);
  } catch (error) {
    throw CompileError.fromParser(error, plainSource(name, code, ""));
  }
}

/** Whether code parses once its types are removed, and only then. */
export function isTypeScript(code: string): boolean {
  const parses = (source: () => Source): boolean => {
    try {
      return Boolean(parseSource(source(), true));
    } catch {
      return false;
    }
  };
  return !parses(() => plainSource("", code)) && parses(() => fromTypeScript("probe.ts", code, false));
}

function compile(name: string, code: string, keepImports: boolean): Source {
  const ts = load("typescript") as typeof TypeScript;
  const output = ts.transpileModule(code, {
    fileName: name,
    reportDiagnostics: true,
    compilerOptions: {
      target: ts.ScriptTarget.ES2022,
      module: ts.ModuleKind.Preserve,
      verbatimModuleSyntax: keepImports,
      // Only the older kind of decorator has these parameters.
      experimentalDecorators: /\bPropertyDescriptor\b|\bpropertyKey\b/.test(code),
      sourceMap: true,
    },
  });
  for (const { file, start, messageText } of output.diagnostics ?? []) {
    if (!file || start === undefined) continue;
    const { line, character } = file.getLineAndCharacterOfPosition(start);
    throw new CompileError(ts.flattenDiagnosticMessageText(messageText, "\n"), line + 1, character);
  }
  const map = new SourceMap(JSON.parse(output.sourceMapText ?? "{}") as SourceMapPayload);
  return {
    name,
    original: code,
    javascript: output.outputText,
    originalLine: (line) =>
      ((map.findEntry(line - 1, Infinity) as Partial<SourceMapping>).originalLine ?? 0) + 1,
  };
}
