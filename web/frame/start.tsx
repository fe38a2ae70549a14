import { Fragment, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { setLocale } from "../kit/locale";
import { createReportElement } from "./elements";
import { frameLoader, toRows } from "./frames";
import { reportLayout } from "./layout";
import { handleLinks } from "./links";
import { type Load, onShellMessage, type Settings } from "./messages";
import { evaluate, type Libraries, type Program } from "./program";

function showFailure(error: unknown): void {
  const box = document.getElementById("failure");
  if (!box) return;
  const heading = Object.assign(document.createElement("strong"), {
    textContent: "This report ran into an error",
  });
  box.replaceChildren(heading, String(error));
  box.hidden = false;
}

/** WebRTC is the one network API that no content security policy covers. */
function removePeerConnections(): void {
  for (const name of Object.getOwnPropertyNames(window)) {
    if (/^(webkit)?RTC/.test(name)) Reflect.deleteProperty(window, name);
  }
}

export function starter(libraries: Libraries) {
  return async (program: Program): Promise<void> => {
    removePeerConnections();
    window.addEventListener("error", ({ error }) => error && showFailure(error));
    window.addEventListener("unhandledrejection", ({ reason }) => showFailure(reason));
    handleLinks();

    const load = (window as unknown as { gloveboxLoad: Load }).gloveboxLoad;
    const frames = new Map(Object.entries(load.frames));
    const loadFrame = frameLoader((name) => {
      const columns = frames.get(name);
      return columns === undefined ? undefined : toRows(JSON.parse(columns));
    });
    const container = document.getElementById("report") as HTMLElement;
    const root = createRoot(container);
    let report: ReactNode = null;
    let locale = "";
    const render = () => root.render(<Fragment key={locale}>{report}</Fragment>);
    const apply = (settings: Settings) => {
      document.documentElement.dataset.theme = settings.theme;
      document.documentElement.lang = locale = settings.locale;
      setLocale(locale);
      render();
    };

    onShellMessage((message) => {
      if (message.type === "settings") apply(message.settings);
      if (message.type === "print") window.print();
    });
    window.addEventListener("keydown", (event) => {
      if (event.key !== "p" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      window.print();
    });
    apply(load.settings);
    // Charts make room for their labels by measuring them.
    await Promise.allSettled([...document.fonts].map((font) => font.load()));
    report = await evaluate(program, {
      libraries,
      icons: load.icons,
      loadFrame,
      createElement: createReportElement,
    });
    flushSync(render);
    reportLayout(container);
  };
}
