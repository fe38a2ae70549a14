// One piece of the user's code: how it is run, and the ways in which it can end.
import { type Compiled, compile } from "../compile/compile";
import type { Hooks } from "../compile/hooks";
import { CompileError, plainSource, type Source } from "../compile/source";
import { fromTypeScript, isTypeScript } from "../compile/typescript";
import type { Job, Outcome } from "../host/protocol";
import { bindings, defineGlobal, shadows } from "../session/bindings";
import { describe, describeStop } from "./errors";
import { parseExact } from "./json";
import { MainModule } from "./module";
import { applySettings } from "./settings";
import { Offer } from "./tools";
import { rememberSource } from "./traceback";
import { encodeResult } from "./values";

export class Program {
  private source: Source;
  private module?: MainModule;
  private tools?: Offer;
  /** The line of the import, top-level await or throw that was reached last, for failures that have no stack. */
  private reached?: number;

  constructor(
    private readonly job: Job,
    name: string,
    private readonly isCancelled?: () => boolean,
    private readonly afterTools?: () => void,
  ) {
    this.source = plainSource(`${name}.${job.typescript ? "ts" : "js"}`, job.code);
  }

  /** Settles when the last statement, or main, has. It never rejects. */
  async run(): Promise<Outcome> {
    try {
      applySettings(this.job);
      const value = await this.evaluate();
      this.reached = undefined;
      return this.job.mode === "script"
        ? {}
        : encodeResult(value, this.job.mode === "cell", this.job.limits.result_bytes);
    } catch (error) {
      return describe(error, this.source, this.reached);
    }
  }

  /** Something was thrown from a callback, where the last await says nothing of the place. */
  failed(error: unknown): Outcome {
    return describe(error, this.source, error instanceof Error ? undefined : this.reached);
  }

  interrupted(stack: string): Outcome {
    return describeStop("Interrupted", "the code was stopped here", stack, this.source, this.reached);
  }

  /** The code exited, after producing a result or before. */
  exited(code: number, result?: Outcome): Outcome {
    if (result?.error) return result;
    if (code === 0) return result ?? {};
    const stop = describeStop(
      "SystemExit",
      `the code exited with status ${code}`,
      new Error().stack ?? "",
      this.source,
    );
    return { ...stop, exit_code: code };
  }

  /** The event loop ran empty before the code had finished. */
  stalled(): Outcome {
    const message = "the code awaits a promise that nothing is left to settle";
    return { ...describeStop("Error", message, "", this.source, this.reached), exit_code: 13 };
  }

  cleanUp(): void {
    this.module?.cleanUp();
    this.tools?.withdraw();
  }

  private async evaluate(): Promise<unknown> {
    const { job } = this;
    const compiled = this.compile();
    for (const [name, value] of Object.entries(parseExact(job.variables || "null") ?? {}))
      defineGlobal(name, value);
    if (job.tools) this.tools = new Offer(job.tools, this.afterTools);

    const module = new MainModule(job, this.source, compiled.isModule);
    this.module = module;
    const hooks = this.hooks(module, await this.importAll(compiled, module));
    const value = await compiled.bind(...module.scope(), hooks).call(module.exports);
    if (job.mode !== "function") return value;
    this.reached = undefined;
    return findMain(hooks, module.exports, job.code)(parseExact(job.arguments || "null") ?? {});
  }

  private compile(): Compiled {
    const { code, typescript, mode, session = false } = this.job;
    if (typescript) this.source = fromTypeScript(this.source.name, code, session);
    rememberSource(this.source);
    try {
      return compile(this.source, mode === "cell", session ? shadows : undefined);
    } catch (error) {
      if (error instanceof CompileError && !typescript && isTypeScript(code)) {
        error.message += '. This looks like TypeScript: run it with the language "typescript"';
      }
      throw error;
    }
  }

  private async importAll({ imports }: Compiled, module: MainModule): Promise<unknown[]> {
    const values: unknown[] = [];
    for (const { specifier, names, line } of imports) {
      this.reached = line;
      const namespace = await module.import(specifier);
      for (const { imported } of names) {
        // In TypeScript the name may be a type's.
        if (imported && !(imported in namespace) && !this.job.typescript) {
          throw new CompileError(
            `The module '${specifier}' does not provide an export named '${imported}'`,
            line,
          );
        }
        values.push(imported ? namespace[imported] : namespace);
      }
    }
    this.reached = undefined;
    return values;
  }

  private hooks(module: MainModule, imported: unknown[]): Hooks {
    const { isCancelled } = this;
    return {
      imported,
      bindings,
      meta: module.meta(),
      import: (specifier, options) => module.import(String(specifier), options),
      throwing: (line, value) => {
        this.reached = line;
        return value;
      },
      awaiting: (line, operand) => {
        this.reached = line;
        if (!isCancelled || !(operand instanceof Promise)) return operand;
        // A cell that was stopped while it waited must not carry on during a later one.
        return operand.finally(() => (isCancelled() ? new Promise(() => {}) : undefined));
      },
    };
  }
}

function findMain(hooks: Hooks, exports: unknown, code: string): (input: unknown) => unknown {
  const mainOf = (holder: unknown): unknown => (holder as { main?: unknown } | null | undefined)?.main;
  const [named, defaultExport] = hooks.findMain?.() ?? [];
  const unnamed = [defaultExport, mainOf(defaultExport), exports];
  // In a session, a main that this code doesn't mention is an earlier cell's, and so comes last.
  const candidates = /\bmain\b/.test(code) ? [mainOf(exports), named, ...unnamed] : [...unnamed, named];
  const main = candidates.find((candidate) => typeof candidate === "function");
  if (!main) {
    throw new ReferenceError(
      'main is not defined: write `function main(args) { … }`, or run the code with mode "cell"',
    );
  }
  return main as (input: unknown) => unknown;
}
