// allowed_imports. It tells a model what to use; it is not a boundary.
import { isBuiltin } from "node:module";
import { packageOf } from "../javascript/packages";
import { PermissionError } from "./refusal";

/** The built-in modules that reach no file, process or socket. */
const HARMLESS = (
  "assert async_hooks buffer console constants crypto events path perf_hooks punycode querystring readline " +
  "stream string_decoder timers url util zlib"
).split(" ");

function rootOf(specifier: string): string | undefined {
  return packageOf(specifier.replace(/^node:/, ""));
}

/** Judges an import by the user's own code. Packages may import what they need. */
export function checkImport(specifier: string, allowed?: string[] | null): void {
  const name = allowed && rootOf(specifier);
  if (
    !name ||
    (isBuiltin(specifier) && HARMLESS.includes(name)) ||
    allowed.some((entry) => rootOf(entry) === name)
  )
    return;
  const listed = allowed.length > 0 ? `${allowed.join(", ")}, and ` : "";
  const hint = `The code may import only ${listed}these built-in modules: ${HARMLESS.join(", ")}.`;
  throw new PermissionError("import", `Importing '${specifier}' is not allowed`, hint);
}
