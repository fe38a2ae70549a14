import type { ReactNode } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { setLocale } from "../kit/settings";
import { handleCopying } from "./clipboard";
import { installClock } from "./clock";
import { createReportElement } from "./elements";
import { handleForms } from "./forms";
import { frameLoader, toRows } from "./frames";
import { installIntl } from "./intl";
import { reportLayout } from "./layout";
import { keepLegible } from "./legibility";
import { handleLinks } from "./links";
import { type Load, onShellMessage, type Settings } from "./messages";
import { handlePrinting } from "./paper";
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
    handleCopying();

    const load = (window as unknown as { gloveboxLoad: Load }).gloveboxLoad;
    installClock(load.timeZone);
    installIntl();
    const frames = new Map(Object.entries(load.frames));
    const loadFrame = frameLoader((name) => {
      const columns = frames.get(name);
      return columns === undefined ? undefined : toRows(JSON.parse(columns));
    });
    const container = document.getElementById("report") as HTMLElement;
    const root = createRoot(container);
    handleForms(container);
    let report: () => ReactNode = () => null;
    const render = () => root.render(report());
    const apply = ({ theme, locale }: Settings) => {
      document.documentElement.dataset.theme = theme;
      if (document.documentElement.lang === locale) return;
      document.documentElement.lang = locale;
      setLocale(locale);
      render();
    };

    handlePrinting();
    onShellMessage((message) => message.type === "settings" && apply(message.settings));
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
    keepLegible(container);
    reportLayout(container);
  };
}
