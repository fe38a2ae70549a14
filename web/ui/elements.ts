import { isValidElement, type ReactElement, type ReactNode } from "react";

type Parent = ReactElement<{ children?: ReactNode }>;

/** Every element in a tree as it was written, without rendering any component. */
export function* elementsIn(node: ReactNode): Generator<Parent> {
  if (Array.isArray(node)) {
    for (const child of node) yield* elementsIn(child);
  } else if (isValidElement<Parent["props"]>(node)) {
    yield node;
    yield* elementsIn(node.props.children);
  }
}

export function findElement<Props>(node: ReactNode, type: unknown): ReactElement<Props> | undefined {
  return [...elementsIn(node)].find((element) => element.type === type) as ReactElement<Props> | undefined;
}

export function textIn(node: ReactNode): string {
  if (Array.isArray(node)) return node.map(textIn).join("");
  if (isValidElement<Parent["props"]>(node)) return textIn(node.props.children);
  return typeof node === "string" || typeof node === "number" ? String(node) : "";
}
