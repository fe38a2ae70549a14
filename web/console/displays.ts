/** What code has displayed. All of it is the code's own, so its HTML stays in a sandboxed frame. */
import { make, note } from "./dom";
import { member } from "./json";
import { Prose } from "./markdown";
import { showValue } from "./values";

/** One thing's forms, by MIME type. */
export type Display = Record<string, unknown>;

export function form(display: Display, type: string): string | undefined {
  const value = display[type];
  return typeof value === "string" ? value : undefined;
}

function sandboxed(html: string): HTMLElement {
  const frame = make("iframe", { src: "console/display", title: "Displayed by the code", loading: "lazy" });
  frame.sandbox.add("allow-scripts"); // for the frame's own script; its policy runs no other
  frame.className = "display";
  frame.onload = () => frame.contentWindow?.postMessage(html, "*");
  return frame;
}

export function showDisplay(display: Display, json: string): HTMLElement {
  const [html, svg, markdown, text] = ["text/html", "image/svg+xml", "text/markdown", "text/plain"].map(
    (type) => form(display, type),
  );
  if (html) return sandboxed(html);
  // As an image, an SVG runs no script and fetches nothing.
  if (svg)
    return make("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: text ?? "A picture" });
  if (markdown) return new Prose(markdown).element;
  if ("application/json" in display) return showValue(member(json, "application/json"));
  const plain = text?.startsWith("<IPython.") ? form(display, "text/latex") : text;
  return plain === undefined
    ? note(`The console can't show ${Object.keys(display).join(" or ")}.`)
    : make("pre", {}, plain);
}

const tallestFrame = 20_000;

/** Reports and displays say how tall they are. */
export function fitFrames(): void {
  addEventListener("message", ({ source, data }) => {
    const frame = [...document.querySelectorAll("iframe")].find(
      ({ contentWindow }) => contentWindow === source,
    );
    if (frame && Number.isFinite(data?.height))
      frame.style.height = `${Math.min(data.height, tallestFrame)}px`;
  });
}
