import { local, stream } from "./api";
import { frameIDs } from "./data";
import { byId, failure, link, make, onSubmit } from "./dom";

export interface Asset {
  url: string;
  name?: string;
}

interface Execution {
  status: string;
  result: unknown;
  error: { name: string; message: string; traceback: string } | null;
  truncated: boolean;
  files: Asset[];
  usage: { wall_ms: number };
}

const samples: Record<string, string> = {
  python: `import pandas as pd

sales = pd.Series([120, 135, 128, 162], index=["Q1", "Q2", "Q3", "Q4"])
sales.plot.bar(title="Sales by quarter", rot=0, figsize=(7, 3))
print("Total:", sales.sum())`,
  nodejs: `const sales = [120, 135, 128, 162];
console.log("Total:", sales.reduce((a, b) => a + b));`,
};

const maxResultRows = 20;
const code = byId<HTMLTextAreaElement>("code");
const language = byId<HTMLSelectElement>("language");
const output = byId("output");

export function picture({ url }: Asset): HTMLElement {
  return make("img", { src: local(url), alt: "A chart" });
}

export function download({ url, name }: Asset): HTMLElement {
  return make("p", {}, link(local(url), `↓ ${name}`));
}

const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

function showResult(result: unknown): HTMLElement {
  const isRecords =
    Array.isArray(result) && result.length > 0 && result.every((row) => row?.constructor === Object);
  if (!isRecords) return make("pre", {}, asText(result));
  const names = Object.keys(result[0]);
  const row = (tag: "th" | "td", cells: unknown[]) =>
    make("tr", {}, ...cells.map((cell) => make(tag, {}, asText(cell))));
  const body = result.slice(0, maxResultRows).map((record) =>
    row(
      "td",
      names.map((name) => record[name]),
    ),
  );
  const more =
    result.length > maxResultRows && make("caption", {}, `First ${maxResultRows} of ${result.length} rows`);
  return make("div", { className: "scroll" }, make("table", {}, more, row("th", names), ...body));
}

function print(className: string) {
  return ({ text }: { text: string }) => {
    const last = output.lastElementChild;
    (last?.className === className ? last : output.appendChild(make("pre", { className }))).append(text);
  };
}

async function run(signal: AbortSignal): Promise<void> {
  const request = { code: code.value, language: language.value, frames: frameIDs() };
  const { status, result, error, truncated, files, usage } = await stream<Execution>(
    "v1/run",
    request,
    signal,
    {
      stdout: print("stdout"),
      stderr: print("stderr"),
      image: (image: Asset) => output.append(picture(image)),
    },
  );
  if (result !== null) output.append(showResult(result));
  if (error) output.append(failure(error.traceback || `${error.name}: ${error.message}`));
  const summary = `${status.replaceAll("_", " ")} · ${Math.ceil(usage.wall_ms).toLocaleString()} ms${truncated ? " · output was cut" : ""}`;
  output.append(...files.map(download), make("p", { className: "note" }, summary));
}

/** Adds a line that shows a frame. The sample gives way to it, but the reader's own code stays. */
export function offerFrame(name: string): void {
  const load = `load_dataframe("${name}")`;
  const line = language.value === "python" ? `${load}.head()` : `${load}.slice(0, 5)`;
  code.value = Object.values(samples).includes(code.value) ? line : `${code.value.trimEnd()}\n${line}`;
  code.focus();
}

export function startRunner(): void {
  const offerSample = () => {
    if (code.value === "" || Object.values(samples).includes(code.value))
      code.value = samples[language.value] ?? "";
  };
  offerSample();
  language.addEventListener("change", offerSample);
  onSubmit(byId("run"), output, run);
}
