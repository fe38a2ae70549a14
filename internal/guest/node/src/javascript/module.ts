// The module that the user's code runs as: its require, import and file name.
import { rmSync, writeFileSync } from "node:fs";
import Module, { createRequire, isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import type { Source } from "../compile/source";
import { process } from "../host/process";
import type { Job } from "../host/protocol";
import { checkImport } from "../policy/imports";
import { locatePackage, packageOf } from "./packages";
import { startWorkersFromMemory } from "./workers";

const WORK_DIR = "/work";

/** The errors by which require says that only import can load something. */
const NEEDS_IMPORT = new Set([
  "ERR_REQUIRE_ESM",
  "ERR_REQUIRE_ASYNC_MODULE",
  "ERR_PACKAGE_PATH_NOT_EXPORTED",
]);

type Namespace = Record<string, unknown>;
type Importer = (specifier: string, options?: ImportCallOptions) => Promise<Namespace>;

export class MainModule {
  private readonly filename: string;
  private readonly module: Module;
  private readonly load: NodeJS.Require;
  private isOnDisk = false;

  constructor(
    private readonly job: Job,
    source: Source,
    isModule: boolean,
  ) {
    this.filename = join(WORK_DIR, `.${source.name}.${isModule ? "mjs" : "cjs"}`);
    this.module = Object.assign(new Module(this.filename), { filename: this.filename });
    this.load = createRequire(this.filename);
    process.argv.splice(1, Infinity, this.filename, ...(job.args ?? []));
    // Code that starts itself as a thread or a child needs to be a file. No other code pays for one.
    if (!/__filename|import\.meta|process\.argv\[1\]/.test(source.javascript)) return;
    if (job.strict) {
      startWorkersFromMemory(this.filename, source.javascript, isModule);
    } else {
      writeFileSync(this.filename, source.javascript);
      this.isOnDisk = true;
    }
  }

  get exports(): unknown {
    return this.module.exports;
  }

  /** The values of MODULE_SCOPE. */
  scope(): unknown[] {
    const require = Object.assign((specifier: string) => this.require(specifier), this.load, {
      main: this.isMain() ? this.module : undefined,
    });
    return [require, this.module, this.exports, this.filename, WORK_DIR];
  }

  meta(): object {
    const resolve = (specifier: string): string =>
      isBuiltin(specifier) ? specifier : pathToFileURL(this.load.resolve(specifier)).href;
    return {
      url: `file://${this.filename}`,
      filename: this.filename,
      dirname: WORK_DIR,
      main: this.isMain(),
      resolve,
    };
  }

  /**
   * Tries require first. That gives both systems one copy of a package, and
   * accepts what bundlers do: `import { groupBy } from "lodash"`, or a path without its extension.
   */
  async import(specifier: string, options?: ImportCallOptions): Promise<Namespace> {
    if (!/^(?:file|data|https?):/.test(specifier)) {
      try {
        return toNamespace(this.require(specifier));
      } catch (error) {
        if (!NEEDS_IMPORT.has((error as NodeJS.ErrnoException | undefined)?.code ?? "")) throw error;
      }
    }
    const name = packageOf(specifier);
    const packages = name && locatePackage(name);
    return importerIn(packages ? dirname(packages) : WORK_DIR)(specifier, options);
  }

  cleanUp(): void {
    if (this.isOnDisk) rmSync(this.filename, { force: true, recursive: true });
  }

  private isMain(): boolean {
    return this.job.mode !== "function";
  }

  private require(specifier: string): unknown {
    checkImport(specifier, this.job.allowed_imports);
    const name = isBuiltin(specifier) ? undefined : packageOf(specifier);
    if (name) locatePackage(name);
    return this.load(specifier);
  }
}

function toNamespace(exports: unknown): Namespace {
  if (types.isModuleNamespaceObject(exports)) return exports as Namespace;
  const members = Object(exports) as Namespace;
  const namespace = Object.create(null) as Namespace;
  // Getters, since reading some members of Node's own modules loads more or warns.
  for (const name of Object.getOwnPropertyNames(members)) {
    const enumerable = Object.prototype.propertyIsEnumerable.call(members, name);
    if (name !== "default") Object.defineProperty(namespace, name, { enumerable, get: () => members[name] });
  }
  namespace.default = members.__esModule && "default" in members ? members.default : exports;
  return namespace;
}

/** Returns import() as a file in the directory would have it. The ES loader ignores NODE_PATH. */
function importerIn(directory: string): Importer {
  const filename = join(directory, "[import]");
  const module = new Module(filename) as Module & { _compile(code: string, filename: string): void };
  module._compile("module.exports = (specifier, options) => import(specifier, options)", filename);
  return module.exports as Importer;
}
