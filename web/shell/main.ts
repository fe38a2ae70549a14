/** The trusted page around a report. It runs none of the report's code, and holds it in a sandboxed frame. */
import type { Load, ToFrame } from "../frame/messages";
import { downloadCSV } from "./csv";
import { currentSettings, watchSettings } from "./settings";

interface Contents extends Pick<Load, "script" | "styles" | "icons"> {
  document: string;
  theme: string;
  locale: string;
  /** For each name, the id of the element that holds its data. */
  frames: Record<string, string>;
}

const maxHeight = 1_000_000;

const textOf = (id: string) => document.getElementById(id)?.textContent ?? "";
const contents: Contents = JSON.parse(textOf("contents"));
const frame = document.createElement("iframe");
const tellFrame = (message: ToFrame) => frame.contentWindow?.postMessage(message, "*");

function tellEmbedder(): void {
  if (window.parent === window) return;
  const height = Math.ceil(document.body.getBoundingClientRect().height);
  window.parent.postMessage({ type: "glovebox:report", height, ...currentSettings() }, "*");
}

function applySettings(): void {
  const settings = currentSettings();
  document.documentElement.dataset.theme = settings.theme;
  tellFrame({ type: "settings", settings });
  tellEmbedder();
}

function load(): void {
  const { script, styles, icons } = contents;
  const frames = Object.fromEntries(Object.entries(contents.frames).map(([name, id]) => [name, textOf(id)]));
  tellFrame({ type: "load", script, styles, icons, frames, settings: currentSettings() });
}

function stop(): void {
  const notice = document.createElement("p");
  notice.className = "notice";
  notice.setAttribute("role", "alert");
  notice.textContent =
    "This report tried to leave its page, which reports may not do, and was stopped. Reload to see it again.";
  frame.replaceWith(notice);
}

function hear({ source, data }: MessageEvent): void {
  if (source !== frame.contentWindow) return;
  if (data?.type === "layout" && Number.isFinite(data.height)) {
    frame.style.height = `${Math.min(Math.max(0, data.height), maxHeight)}px`;
    document.documentElement.style.backgroundColor = String(data.background);
    tellEmbedder();
  }
  // A click in the frame counts as one here, and nothing but a click may start a download.
  if (data?.type === "download" && navigator.userActivation.isActive)
    downloadCSV(String(data.name), JSON.parse(data.rows));
}

watchSettings(contents, applySettings);
applySettings();
window.addEventListener("message", hear);
new ResizeObserver(tellEmbedder).observe(document.body);

// Only the frame can break its pages between charts, so it prints itself where it may.
document.getElementById("print")?.addEventListener("click", () => tellFrame({ type: "print" }));
window.addEventListener("keydown", (event) => {
  if (event.key !== "p" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  tellFrame({ type: "print" });
});
window.addEventListener("beforeprint", () =>
  document.body.style.setProperty("--screen-width", `${frame.offsetWidth}px`),
);

frame.title = document.title;
frame.setAttribute("sandbox", "allow-scripts allow-modals");
frame.srcdoc = contents.document;
frame.addEventListener(
  "load",
  () => {
    load();
    frame.addEventListener("load", stop);
  },
  { once: true },
);
document.getElementById("unstarted")?.replaceWith(frame);
