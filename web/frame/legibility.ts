/** Mends, as the page changes, what a model can't foresee: a dark theme and a narrow screen. */
import { isCollapsed } from "../kit/panel";
import { restoreContrast } from "./contrast";
import { relieveCrowding } from "./crowding";

const maxTexts = 5000;

function elementsWithText(container: HTMLElement): Element[] {
  const walker = document.createTreeWalker(container, NodeFilter.SHOW_TEXT);
  const found = new Set<Element>();
  while (found.size < maxTexts && walker.nextNode()) {
    const { parentElement, nodeValue } = walker.currentNode;
    if (parentElement && nodeValue?.trim()) found.add(parentElement);
  }
  return [...found];
}

export function keepLegible(container: HTMLElement): void {
  let due = false;
  const mend = () => {
    due = false;
    if (isCollapsed()) return;
    const texts = elementsWithText(container);
    // A colour on its way to another can't be measured.
    document.documentElement.toggleAttribute("data-measuring", true);
    relieveCrowding(texts);
    restoreContrast(texts);
    container.getBoundingClientRect();
    document.documentElement.removeAttribute("data-measuring");
  };
  const schedule = () => {
    if (!due) setTimeout(mend, 30);
    due = true;
  };
  const observer = new MutationObserver((changes) => {
    // A tooltip changes with each move of the pointer.
    const outsideTips = ({ target }: MutationRecord) =>
      !target.parentElement?.closest(".recharts-tooltip-wrapper");
    if (changes.some(outsideTips)) schedule();
  });
  observer.observe(container, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["class"],
  });
  observer.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  window.addEventListener("resize", schedule);
  mend();
}
