/** Runs the reader's own code, over the open chat's tables and files. */
import { stream } from "./api";
import { current } from "./chat";
import { byId, failure, note } from "./dom";
import { showRun } from "./output";

const samples: Record<string, string> = {
  python: `import pandas as pd

sales = pd.Series([120, 135, 128, 162], index=["Q1", "Q2", "Q3", "Q4"])
sales.plot.bar(title="Sales by quarter", rot=0, figsize=(7, 3))
print("Total:", sales.sum())`,
  nodejs: `const sales = [120, 135, 128, 162];
console.log("Total:", sales.reduce((a, b) => a + b));`,
};

const form = byId<HTMLFormElement>("run");
const code = byId<HTMLTextAreaElement>("code");
const language = byId<HTMLSelectElement>("language");
const output = byId("output");
let running: AbortController | undefined;

const holdsOwnCode = () => code.value !== "" && !Object.values(samples).includes(code.value);

function request(): object {
  const { frames = [], files = [] } = current.workspace ?? {};
  return {
    code: code.value,
    language: language.value,
    frames: Object.fromEntries(frames.map(({ name, id }) => [name, id])),
    files: files.map(({ path, id }) => ({ name: path, asset: id })),
  };
}

async function run(): Promise<void> {
  if (running) return;
  running = new AbortController();
  const { signal } = running;
  form.ariaBusy = "true";
  output.replaceChildren();
  try {
    await stream("v1/run", request(), { signal, last: "execution" }, showRun(output));
  } catch (error) {
    output.append(signal.aborted ? note("Stopped.") : failure(error));
  }
  running = undefined;
  form.ariaBusy = "false";
}

export function showView(name: "chat" | "code"): void {
  for (const view of ["chat", "code"]) {
    byId(`${view}-view`).hidden = view !== name;
    byId(`show-${view}`).ariaPressed = String(view === name);
  }
  // Files can be added from either view.
  byId(name === "chat" ? "ask" : "run").before(byId("notices"));
}

/** Adds a line that shows a frame. The sample gives way to it, but the reader's own code stays. */
export function offerFrame(name: string): void {
  const load = `load_dataframe(${JSON.stringify(name)})`;
  const line = language.value === "python" ? `${load}.head()` : `${load}.slice(0, 5)`;
  code.value = holdsOwnCode() ? `${code.value.trimEnd()}\n${line}` : line;
  byId("library").hidePopover();
  showView("code");
  code.focus();
}

export function startRunner(): void {
  const offerSample = () => {
    if (!holdsOwnCode()) code.value = samples[language.value] ?? "";
  };
  offerSample();
  language.onchange = offerSample;
  byId("show-chat").onclick = () => showView("chat");
  byId("show-code").onclick = () => showView("code");
  byId("stop-run").onclick = () => {
    running?.abort();
    code.focus();
  };
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    void run();
  };
}
