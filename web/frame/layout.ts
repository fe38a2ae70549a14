import { tellShell } from "./messages";

/** Keeps the shell told of the report's height and background, so that the frame can't be seen as one. */
export function reportLayout(container: HTMLElement): void {
  let last = { height: 0, width: 0, viewport: 0 };
  const report = () => {
    const height = Math.ceil(document.body.getBoundingClientRect().height);
    const now = { height, width: innerWidth, viewport: innerHeight };
    // Content sized by the viewport grows each time the frame does, and would never stop.
    const chasing =
      now.width === last.width &&
      now.viewport > last.viewport &&
      now.height - last.height >= now.viewport - last.viewport;
    last = now;
    if (chasing) return;
    const page = container.childElementCount === 1 ? container.firstElementChild : null;
    const background = page?.matches(".min-h-screen") ? getComputedStyle(page).backgroundColor : "";
    tellShell({ type: "layout", height, background });
  };
  new ResizeObserver(report).observe(document.body);
  new MutationObserver(report).observe(document.documentElement, { attributeFilter: ["data-theme"] });
}
