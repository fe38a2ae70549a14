/** The trusted page around a report. It runs none of the report's code, and holds it in a sandboxed frame. */
import { paperWidth, type Settings, type ToFrame } from "../frame/messages";
import { contents, footerLines, loadMessage } from "./contents";
import { downloadCSV } from "./csv";
import { currentSettings, watchSettings } from "./settings";

const maxHeight = 1_000_000;

const frame = document.createElement("iframe");
let printing = false;
const tellFrame = (message: ToFrame) => frame.contentWindow?.postMessage(message, "*");

function tellEmbedder(): void {
  if (window.parent === window || printing) return;
  const height = Math.ceil(document.body.getBoundingClientRect().height);
  window.parent.postMessage({ type: "glovebox:report", height, ...currentSettings() }, "*");
}

/** Paper is always light. */
function frameSettings(): Settings {
  return printing ? { ...currentSettings(), theme: "light" } : currentSettings();
}

function applySettings(): void {
  const settings = frameSettings();
  document.documentElement.dataset.theme = settings.theme;
  tellFrame({ type: "settings", settings });
  tellEmbedder();
}

/** Only the frame can break its pages between charts, so it is given a page's width and prints itself. */
function setPrinting(now: boolean): void {
  printing = now;
  frame.style.width = now ? `${paperWidth}px` : "";
  applySettings();
  if (now) tellFrame({ type: "print", footer: footerLines() });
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
  if (data?.type === "printed") setPrinting(false);
  // A click in the frame counts as one here, and nothing but a click may print or start a download.
  if (data?.type === "print" && navigator.userActivation.isActive) setPrinting(true);
  if (data?.type === "download" && navigator.userActivation.isActive)
    downloadCSV(String(data.name), JSON.parse(data.rows));
}

watchSettings(contents, applySettings);
applySettings();
window.addEventListener("message", hear);
new ResizeObserver(tellEmbedder).observe(document.body);

document.getElementById("print")?.addEventListener("click", () => setPrinting(true));
window.addEventListener("keydown", (event) => {
  if (event.key !== "p" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  setPrinting(true);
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
    tellFrame(loadMessage(frameSettings()));
    frame.addEventListener("load", stop);
  },
  { once: true },
);
document.getElementById("unstarted")?.replaceWith(frame);
