/**
 * Run in a report's file by the jailed browser that exports it. A browser breaks pages only in its top
 * document, so the report takes the shell's place there. A reader's browser never runs this.
 */
import type { ToFrame } from "../frame/messages";
import { contents, footerLines, loadMessage } from "./contents";

/** Resolves when the report is ready to be printed or photographed. */
export async function prepare(format: "pdf" | "png"): Promise<void> {
  const theme = format === "png" && contents.theme === "dark" ? "dark" : "light";
  const [load, footer] = [loadMessage({ theme, locale: contents.locale || "en-US" }), footerLines()];
  const { title } = document;
  document.open();
  document.write(contents.document);
  document.close();
  document.title = title;
  if (format === "png") document.documentElement.style.background = "var(--background)";

  const tell = (message: ToFrame) => window.postMessage(message, "*");
  const pause = () => new Promise((resume) => setTimeout(resume, 50));
  const ready = new Promise<void>((resolve) => {
    window.print = resolve;
  });
  tell(load);
  while (
    !document.querySelector("#report > *, #failure > *") &&
    !document.getElementById("report")?.textContent
  )
    await pause();
  tell({ type: "print", footer, asOnScreen: format === "png" });
  await ready;
  const failure = document.getElementById("failure")?.lastChild?.textContent;
  if (failure) throw new Error(`the report ran into an error: ${failure}`);
}
