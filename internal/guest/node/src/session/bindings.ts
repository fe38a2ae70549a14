// A session's variables, which are properties of the global object.
import { type BindingHooks, MODULE_SCOPE } from "../compile/hooks";
import type { Shadows } from "../compile/lasting";

const builtIn = new Set([...Object.getOwnPropertyNames(globalThis), ...MODULE_SCOPE]);
const globals = globalThis as Record<string, unknown>;
const runners = new Set(["load_dataframe", "save_dataframe"]);
const shadowed = new Map<string, () => unknown>();
/** New names whose declaration has begun but not ended. */
const unsettled = new Set<string>();

export const shadows: Shadows = {
  isBuiltIn: (name) => builtIn.has(name),
  declared: () => shadowed.keys(),
};

export function defineGlobal(name: string, value: unknown): void {
  Object.defineProperty(globalThis, name, { value, writable: true, enumerable: true, configurable: true });
}

export interface Variable {
  name: string;
  value: unknown;
  constant: boolean;
}

/** Returns what the cells have declared, or have put on the global object. */
export function declared(): Variable[] {
  const own = Object.keys(globalThis).filter((name) => !builtIn.has(name) && !runners.has(name));
  return [
    ...own.map((name) => {
      const constant = Object.getOwnPropertyDescriptor(globalThis, name)?.set === refuseAssignment;
      return { name, value: globals[name], constant };
    }),
    ...[...shadowed].map(([name, read]) => ({ name, value: read(), constant: false })),
  ];
}

export function forget(name: string): void {
  if (!shadowed.delete(name)) Reflect.deleteProperty(globalThis, name);
}

export function redeclare({ name, value, constant }: Variable): void {
  if (builtIn.has(name)) {
    shadowed.set(name, () => value);
  } else {
    defineGlobal(name, value);
    bindings.settle([name], constant);
  }
}

/** Forgets the names whose first declaration failed. */
export function dropUnsettled(): void {
  for (const name of unsettled) Reflect.deleteProperty(globalThis, name);
  unsettled.clear();
}

function refuseAssignment(): never {
  throw new TypeError("Assignment to constant variable.");
}

export const bindings: BindingHooks = {
  open(names) {
    for (const name of names) {
      if (!Object.hasOwn(globalThis, name)) unsettled.add(name);
      defineGlobal(name, globals[name]);
    }
  },

  settle(names, constant) {
    for (const name of names) {
      unsettled.delete(name);
      const value = globals[name];
      // A read-only property would ignore an assignment in silence.
      if (constant) Object.defineProperty(globalThis, name, { get: () => value, set: refuseAssignment });
    }
  },

  named(declared, name) {
    const text = String(declared).replace(Reflect.get(declared, "name") as string, () => name);
    return Object.defineProperties(declared, {
      name: { value: name },
      toString: { value: () => text, writable: true, configurable: true },
    });
  },

  inherit(name, read) {
    const value = shadowed.has(name) ? shadowed.get(name)?.() : globals[name];
    shadowed.set(name, read);
    return value;
  },
};
