/** Runs a linked report, the same way in the browser and in the sandbox that verifies it. */
import { clsx } from "clsx";
import { createLucideIcon } from "lucide-react";
import * as React from "react";
import type { Row } from "../kit/format";
import * as ui from "../ui";
import type { CreateElement } from "./elements";
import type { Icon } from "./messages";

export type Module = Record<string, unknown>;
export type Program = (modules: Record<string, Module>) => Promise<unknown>;

/** The modules that a report's file holds only if the report needs them. */
export interface Libraries {
  kit: Module;
  recharts: Module;
  Theme: React.ComponentType<{ children: React.ReactNode }>;
}

export interface Environment {
  libraries: Libraries;
  icons: Record<string, Icon>;
  loadFrame: (name: string) => Row[];
  createElement: CreateElement;
}

/** Keyed by the names that verify/imports.ts gives the import paths. */
export function modulesOf({ libraries, icons, createElement }: Environment): Record<string, Module> {
  const lucide = Object.entries(icons).map(([name, icon]) => [name, createLucideIcon(icon as never)]);
  return {
    react: { ...React, createElement },
    recharts: libraries.recharts,
    lucide: Object.fromEntries(lucide),
    kit: libraries.kit,
    ui,
    classes: { cn: clsx, clsx },
  };
}

/** Returns a function that makes the report's element. A new element renders it again, and keeps its state. */
export async function evaluate(program: Program, environment: Environment): Promise<() => React.ReactNode> {
  const modules = modulesOf(environment);
  const hooks = Object.entries(React).filter(([name]) =>
    /^(use[A-Z]|Fragment$|memo$|createContext$|forwardRef$)/.test(name),
  );
  Object.assign(globalThis, Object.fromEntries(hooks), {
    React: modules.react,
    load_dataframe: environment.loadFrame,
  });
  const report = await program(modules);
  const element = () =>
    React.isValidElement(report) ? report : environment.createElement(report as React.ElementType);
  return () => React.createElement(environment.libraries.Theme, null, element());
}
