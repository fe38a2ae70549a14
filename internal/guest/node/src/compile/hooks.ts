/** The name by which rewritten code calls the runner. */
export const HOOKS = "$glovebox";

/** The names that a CommonJS module is given, in the order of the compiled function's parameters. */
export const MODULE_SCOPE = ["require", "module", "exports", "__filename", "__dirname"];

/** What rewritten code needs of the runner. */
export interface Hooks {
  /** The values of the imported names, in order. */
  imported: unknown[];
  import(specifier: unknown, options?: ImportCallOptions): Promise<unknown>;
  meta: object;
  /** Set by the code. */
  findMain?: () => [main: unknown, defaultExport: unknown];
  defaultExport?: unknown;
  /** Surrounds the operand of a top-level await. */
  awaiting(line: number, operand: unknown): unknown;
  /** Surrounds a thrown value that has no stack. */
  throwing(line: number, value: unknown): unknown;
  bindings: BindingHooks;
}

/** How a session's cell declares its names. */
export interface BindingHooks {
  /** Makes the names assignable, keeping any earlier values. */
  open(names: string[]): void;
  /** Ends a declaration that succeeded. */
  settle(names: string[], constant?: boolean): void;
  /** Gives a hoisted function its own name back. */
  named(declared: object, name: string): unknown;
  /** Returns the last value of a name that hides a built-in, and takes the way to read its next. */
  inherit(name: string, read: () => unknown): unknown;
}
