/** What a run prints and shows, in the order in which it came. */
import { downloads, picture } from "./assets";
import { type Display, form, showDisplay } from "./displays";
import { make, note, warning } from "./dom";
import { member } from "./json";
import type { Asset } from "./types";
import { showResult } from "./values";

interface GuestError {
  name: string;
  message: string;
  traceback: string;
  hint?: string;
}

interface Execution {
  status: string;
  result_type: string | null;
  error: GuestError | null;
  truncated: boolean;
  files: Asset[];
  warnings: string[];
  usage: { wall_ms: number };
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's codes begin with one
const terminalCodes = /\x1b\[[\d;?]*[A-Za-z]/g;

/** Drops colours, and the states of a progress bar that it has since drawn over. */
function asTerminalShows(text: string): string {
  const lines = text.replace(terminalCodes, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

function showError({ name, message, traceback, hint }: GuestError): HTMLElement {
  const rest = (hint ? traceback.replace(`Hint: ${hint}`, "") : traceback).trimEnd();
  return make(
    "div",
    { className: "error", role: "alert" },
    make("p", { className: "failure" }, `${name}: ${message}`),
    hint && make("p", { className: "warning" }, make("b", {}, "Hint: "), hint),
    rest && make("pre", { className: "printed" }, rest),
  );
}

/** Returns the listeners that put one run's events into `output`. */
export function showRun(output: HTMLElement) {
  let isResultShown = false;

  function print(stream: string, text: string): void {
    let block = output.lastElementChild;
    if (!block?.matches(".printed")) block = output.appendChild(make("pre", { className: "printed" }));
    let span = block.lastElementChild;
    if (span?.className !== stream) span = block.appendChild(make("span", { className: stream }));
    if (text.includes("\r") || text.includes("\x1b"))
      span.textContent = asTerminalShows(span.textContent + text);
    else span.append(text);
  }

  /** display() also prints its value, which is then redundant. It reports whether there was such text. */
  function unprint(text: string): boolean {
    const span = output.querySelector(":scope > .printed:last-child > .stdout:last-child");
    const printed = `${asTerminalShows(text)}\n`;
    if (!span?.textContent?.endsWith(printed)) return false;
    span.textContent = span.textContent.slice(0, -printed.length);
    if (!span.parentElement?.textContent) span.parentElement?.remove();
    return true;
  }

  return {
    stdout: ({ text }: { text: string }) => print("stdout", text),
    stderr: ({ text }: { text: string }) => print("stderr", text),
    image: (image: Asset) => output.append(picture(image)),
    display(display: Display, json: string): void {
      if ("image/png" in display) return; // it has come as an image
      const text = form(display, "text/plain");
      // Only a result's display, or a picture's, is not printed first.
      isResultShown = text !== undefined && !("image/svg+xml" in display) && !unprint(text);
      output.append(showDisplay(display, json));
    },
    execution(
      { status, result_type, error, truncated, files, warnings, usage }: Execution,
      json: string,
    ): void {
      if (!isResultShown || truncated) output.append(...showResult(member(json, "result"), result_type));
      if (error) output.append(showError(error));
      const time = `${Math.ceil(usage.wall_ms).toLocaleString()} ms`;
      const summary = [status.replaceAll("_", " "), time, truncated && "output was cut"].filter(Boolean);
      output.append(downloads(files) || "", ...warnings.map(warning), note(summary.join(" · ")));
    },
  };
}
