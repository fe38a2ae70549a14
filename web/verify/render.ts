/** The second task of verification. It renders a report once, effects and all, against its real frames. */
import "./dom";
import { readFileSync } from "node:fs";
import { runInThisContext } from "node:vm";
import { createRoot } from "react-dom/client";
import * as recharts from "recharts";
import { createReportElement } from "../frame/elements";
import { frameLoader } from "../frame/frames";
import type { Icon } from "../frame/messages";
import { type Environment, evaluate, type Module, modulesOf } from "../frame/program";
import { Theme } from "../frame/theme";
import * as kit from "../kit";
import { TabsContent } from "../ui";
import { type Diagnostic, locator } from "./diagnostic";
import { realSetTimeout } from "./dom";
import { missingExports, suggestImport } from "./exports";
import { FieldChecker } from "./fields";
import { Findings, filename } from "./findings";
import type { Binding } from "./imports";
import { Misreads } from "./misreads";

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

/** The kit's formatters show a dash for NaN, which would hide it from the check of the report's text. */
function watchedKit(fields: FieldChecker): Module {
  const { formatCurrency, formatNumber, formatPercent } = kit;
  const watched = Object.entries({ formatCurrency, formatNumber, formatPercent }).map(([name, format]) => [
    name,
    (value: unknown, how: never) => {
      fields.lostANumber ||= Number.isNaN(value);
      return format(value, how);
    },
  ]);
  return { ...kit, ...Object.fromEntries(watched) };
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
  const misreads = new Misreads(params.program, findings);
  const paths = new Map(Object.entries(params.frames));
  const environment: Environment = {
    libraries: { kit: watchedKit(fields), recharts, Theme },
    icons: params.icons,
    loadFrame: frameLoader((name) => {
      const path = paths.get(name);
      return path === undefined ? undefined : misreads.watchedRows(JSON.parse(readFileSync(path, "utf8")));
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
  const wentWrong = diagnostics.length > 0 || fields.lostANumber || /NaN|undefined|Invalid Date/.test(text);
  diagnostics.unshift(...misreads.list(wentWrong));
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
