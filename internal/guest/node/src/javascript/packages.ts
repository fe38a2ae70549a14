// Where packages are found, and how a missing one is asked for.
import { existsSync } from "node:fs";
import Module from "node:module";
import { join } from "node:path";
import { call } from "../host/channel";
import { process } from "../host/process";

const environment = process.env;

/** The node_modules directories, in order. Overlays come last, so they can't shadow the base. */
export const packagePaths = ["/work/node_modules", ...(environment.NODE_PATH?.split(":") ?? [])];

export function addPackagePaths(paths: string[]): void {
  const added = paths.filter((path) => !packagePaths.includes(path));
  if (added.length === 0) return;
  packagePaths.push(...added);
  // For the user's own files, and for their threads and child processes.
  environment.NODE_PATH = packagePaths.slice(1).join(":");
  (Module as unknown as { _initPaths(): void })._initPaths();
}

/** The package that a specifier names: "lodash" for "lodash/fp". A path or a URL has none. */
export function packageOf(specifier: string): string | undefined {
  return /^((?:@[^/:]+\/)?[^./#:][^/:]*)(?:\/|$)/.exec(specifier)?.[1];
}

/** Returns the directory that holds a package, which the server installs if it must and may. */
export function locatePackage(name: string): string | undefined {
  const find = (): string | undefined => packagePaths.find((path) => existsSync(join(path, name)));
  const found = find();
  if (found) return found;
  try {
    addPackagePaths(call({ type: "install", name }).reply.paths ?? []);
  } catch (refusal) {
    const message = `Cannot find module '${name}': ${(refusal as Error).message}`;
    throw Object.assign(new Error(message), { code: "MODULE_NOT_FOUND" });
  }
  return find();
}
