/** The second task of verification. It renders a report once, effects and all, against its real frames. */
import "./dom";
import { readFileSync } from "node:fs";
import { runInThisContext } from "node:vm";
import { createRoot } from "react-dom/client";
import * as recharts from "recharts";
import { createReportElement } from "../frame/elements";
import { type Columns, frameLoader, toRows } from "../frame/frames";
import type { Icon } from "../frame/messages";
import { type Environment, evaluate, modulesOf } from "../frame/program";
import { Theme } from "../frame/theme";
import * as kit from "../kit";
import type { Row } from "../kit/format";
import { TabsContent } from "../ui";
import { type Diagnostic, locator } from "./diagnostic";
import { realSetTimeout } from "./dom";
import { missingExports, suggestImport } from "./exports";
import { FieldChecker, noSuchColumn } from "./fields";
import { Findings, filename } from "./findings";
import type { Binding } from "./imports";

interface Params {
  program: string;
  sourceMap: string;
  bindings: Binding[];
  icons: Record<string, Icon>;
  /** For each name, the path of its data. */
  frames: Record<string, string>;
}

/** Turns of the event loop in which effects, promises and timers may settle. */
const settlingTurns = 8;

/**
 * Notes where the report reads a column that the frame lacks. That alone is no fault,
 * as in `row.total ?? row.sum`, but it is the likely cause of any that follows.
 */
function watchedRows(
  columns: Columns,
  findings: Findings,
  misreads: Map<string, Diagnostic | undefined>,
): Row[] {
  const names = columns.columns.map(({ name }) => name);
  const fallback = new Proxy(Object.prototype, {
    get(target, key, row) {
      if (typeof key === "string" && !(key in target) && !misreads.has(key)) {
        const [, , caller] = new Error().stack?.split("\n") ?? [];
        const place = findings.placeIn(caller);
        misreads.set(key, place.line ? { ...noSuchColumn(key, names), ...place } : undefined);
      }
      return Reflect.get(target, key, row);
    },
  });
  return toRows(columns).map((row) => Object.setPrototypeOf(row, fallback));
}

function explain(error: unknown, environment: Environment): Diagnostic {
  const message = String(error);
  const [, name] = /^ReferenceError: (\w+) is not defined/.exec(message) ?? [];
  const unimported =
    name &&
    (suggestImport(name, modulesOf(environment)) ?? "define it or import it; icons are in lucide-react");
  const notRows = /is not a function/.test(message)
    ? "load_dataframe returns a plain array of row objects; dates in it are ISO text"
    : undefined;
  const isNull = /of null/.test(message) ? "an empty cell is null; allow for it with ?. or ??" : undefined;
  return { kind: "exception", message, suggestion: unimported || notRows || isNull };
}

export async function run(params: Params): Promise<{ diagnostics: Diagnostic[]; title?: string }> {
  Error.stackTraceLimit = 50;
  const findings = new Findings(locator(params.sourceMap));
  const fields = new FieldChecker(findings);
  const misreads = new Map<string, Diagnostic | undefined>();
  const paths = new Map(Object.entries(params.frames));
  const environment: Environment = {
    libraries: { kit, recharts, Theme },
    icons: params.icons,
    loadFrame: frameLoader((name) => {
      const path = paths.get(name);
      return path === undefined
        ? undefined
        : watchedRows(JSON.parse(readFileSync(path, "utf8")), findings, misreads);
    }),
    createElement(type, props, ...children) {
      // What is behind a tab has to work too.
      const element = createReportElement(
        type,
        type === TabsContent ? { ...props, forceMount: true } : props,
        ...children,
      );
      fields.check(element);
      return element;
    },
  };
  const unknown = missingExports(params.bindings, modulesOf(environment));
  if (unknown.length > 0) return { diagnostics: unknown };

  const fail = (error: unknown, more?: { componentStack?: string | undefined }) => {
    const stack = `${error instanceof Error ? error.stack : ""}\n${more?.componentStack}`;
    findings.add({ ...explain(error, environment), ...findings.placeIn(stack) });
  };
  for (const event of ["uncaughtException", "unhandledRejection"])
    process.removeAllListeners(event).on(event, (error) => fail(error));

  const container = document.body.appendChild(document.createElement("div"));
  const root = createRoot(container, { onUncaughtError: fail });
  evaluate(runInThisContext(`(${params.program})`, { filename }), environment).then(
    (report) => root.render(report),
    fail,
  );
  for (let turn = 0; turn < settlingTurns; turn++)
    await new Promise((resume) => realSetTimeout(() => setImmediate(resume), 1));

  const text = container.textContent ?? "";
  const diagnostics = findings.list();
  if (diagnostics.length > 0 || /NaN|undefined|Invalid Date/.test(text)) {
    diagnostics.unshift(...[...misreads.values()].filter((misread) => misread !== undefined));
  }
  if (diagnostics.length === 0 && text.trim() === "" && !container.firstElementChild) {
    diagnostics.push({
      kind: "render",
      message: "the report shows nothing",
      suggestion: "return JSX from its component",
    });
  }
  const heading = ["h1", "h2", "h3", ".gb-title"]
    .map((selector) => container.querySelector(selector))
    .find(Boolean);
  return { diagnostics, title: heading?.textContent ?? "" };
}
