/** The little of React's own tree that the trial reads. React's version is pinned. */
import type { Root } from "react-dom/client";
import type { Props } from "../../frame/elements";

export interface Fiber {
  elementType: unknown;
  memoizedProps: Props | string | null;
  child: Fiber | null;
  sibling: Fiber | null;
  return: Fiber | null;
}

/** React ends the names of its own properties with a random text. */
let suffix: string | undefined;

function internal<Value>(element: Element, prefix: string): Value | undefined {
  // A select or a form doesn't list its properties, so the text is learnt from the root's container.
  for (let above: Element | null = element; above && !suffix; above = above.parentElement)
    suffix = Object.keys(above)
      .find((name) => name.startsWith("__reactContainer$"))
      ?.split("$")[1];
  return (element as unknown as Record<string, Value>)[prefix + suffix];
}

export const fiberOf = (element: Element) => internal<Fiber>(element, "__reactFiber$");
export const propsOf = (element: Element) => internal<Props>(element, "__reactProps$") ?? {};

/** Visits all that is mounted. If `visit` returns false, what is beneath a fiber is passed over. */
export function walk(root: Root, visit: (fiber: Fiber) => boolean): void {
  const descend = (parent: Fiber) => {
    for (let fiber = parent.child; fiber; fiber = fiber.sibling) if (visit(fiber)) descend(fiber);
  };
  descend((root as unknown as { _internalRoot: { current: Fiber } })._internalRoot.current);
}

/** The first answer that `ask` gives for the props of a fiber, or of one above it. */
export function nearest<Answer>(
  from: Fiber | null | undefined,
  ask: (props: Props) => Answer | undefined,
): Answer | undefined {
  for (let fiber = from; fiber; fiber = fiber.return) {
    const props = fiber.memoizedProps;
    const answer = props && typeof props === "object" ? ask(props) : undefined;
    if (answer !== undefined) return answer;
  }
  return undefined;
}
