/** Lays the report out for paper: at a page's width, in the light theme, with every tab and row. */
import { flushSync } from "react-dom";
import { setPaper } from "../kit/settings";
import { onShellMessage, paperWidth, tellShell } from "./messages";

/** The shell's footer is not in this frame, so its lines are printed from here. */
function appendFooter(lines: string[]): HTMLElement {
  const footer = Object.assign(document.createElement("footer"), { id: "sources" });
  footer.append(
    ...lines.map((textContent) => Object.assign(document.createElement("p"), { textContent, dir: "auto" })),
  );
  return document.body.appendChild(footer);
}

/** Waits until the page has stopped changing, or for a few seconds if it never does. */
async function quiet(isReady: () => boolean = () => true): Promise<void> {
  let changed = true;
  const observer = new MutationObserver(() => {
    changed = true;
  });
  observer.observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true });
  for (let round = 0; round < 30 && (changed || !isReady()); round++) {
    changed = false;
    await new Promise((resume) => {
      requestAnimationFrame(() => setTimeout(resume, 100));
      // A frame that is out of sight is not drawn.
      setTimeout(resume, 1000);
    });
  }
  observer.disconnect();
}

/** Paper can't scroll, so what would is unrolled, and what is too wide is scaled down. Returns the undoing. */
function unroll(): () => void {
  const closed = [...document.querySelectorAll("details:not([open])")];
  for (const details of closed) details.toggleAttribute("open", true);
  const scrolling = [
    ...document.querySelectorAll<HTMLElement>("#report :not(svg, svg *, tr, td, td *)"),
  ].filter((box) => /auto|scroll/.test(getComputedStyle(box).overflow));
  for (const box of scrolling) box.toggleAttribute("data-unrolled", true);
  const wide = [...document.querySelectorAll<HTMLElement>("#report table, [data-unrolled] > *")];
  for (const part of wide) {
    const room = part.parentElement?.clientWidth ?? 0;
    if (room > 0 && part.scrollWidth > room + 1) part.style.zoom = String((room / part.scrollWidth) * 0.98);
  }
  return () => {
    for (const details of closed) details.removeAttribute("open");
    for (const box of scrolling) box.removeAttribute("data-unrolled");
    for (const part of wide) part.style.zoom = "";
  };
}

let printing = false;

async function printWhole(footerLines: string[], print: () => void): Promise<void> {
  if (printing) return;
  printing = true;
  document.documentElement.toggleAttribute("data-paper", true);
  flushSync(() => setPaper(true));
  const footer = appendFooter(footerLines);
  await quiet(() => innerWidth <= paperWidth);
  const rollUp = unroll();

  // Some browsers return from print() at once, and some never send afterprint.
  const listening = new AbortController();
  const restore = () => {
    listening.abort();
    rollUp();
    footer.remove();
    setPaper(false);
    document.documentElement.removeAttribute("data-paper");
    printing = false;
    tellShell({ type: "printed" });
  };
  for (const type of ["afterprint", "pointerdown", "keydown"])
    window.addEventListener(type, restore, { signal: listening.signal });
  print();
}

/** Every way to print goes by the shell, which gives the frame a page's width. */
export function handlePrinting(): void {
  const nativePrint = window.print.bind(window);
  let laidOut = false;
  window.print = () => (laidOut ? nativePrint() : tellShell({ type: "print" }));
  const print = () => {
    laidOut = true;
    window.print();
    laidOut = false;
  };
  window.addEventListener("keydown", (event) => {
    if (event.key !== "p" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    tellShell({ type: "print" });
  });
  onShellMessage((message) => {
    if (message.type !== "print") return;
    if (!message.asOnScreen) return void printWhole(message.footer, print);
    appendFooter(message.footer);
    return void quiet().then(print);
  });
}
