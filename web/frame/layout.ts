import { isCollapsed } from "../kit/panel";
import { tellShell } from "./messages";

/** Content sized by the viewport grows each time the frame does. After this many rounds, it is left to scroll. */
const maxChase = 4;

/** Keeps the shell told of the report's height and background, so that the frame can't be seen as one. */
export function reportLayout(container: HTMLElement): void {
  let last = { height: 0, background: "", width: 0, viewport: 0 };
  let chase = 0;
  const report = () => {
    if (isCollapsed()) return;
    const page = container.childElementCount === 1 ? container.firstElementChild : null;
    const background = page?.matches(".min-h-screen") ? getComputedStyle(page).backgroundColor : "";
    const height = Math.ceil(document.body.getBoundingClientRect().height);
    if (height === last.height && background === last.background) return;
    const grown = innerHeight - last.viewport;
    chase = innerWidth === last.width && grown > 0 && height - last.height >= grown ? chase + 1 : 0;
    last = { height, background, width: innerWidth, viewport: innerHeight };
    if (chase < maxChase) tellShell({ type: "layout", height, background });
  };
  new ResizeObserver(report).observe(document.body);
  // A browser reports no sizes in a frame that is out of sight, and a frame that is too short may stay so.
  new MutationObserver(report).observe(document.documentElement, {
    subtree: true,
    childList: true,
    attributeFilter: ["data-theme"],
  });
}
