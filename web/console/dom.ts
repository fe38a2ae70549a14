/** The console builds elements, and never parses HTML, so no text can become markup. */

export type Child = Node | string | false | null | undefined;

export function byId<Type extends HTMLElement = HTMLElement>(id: string): Type {
  return document.getElementById(id) as Type;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  props: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: Child[]
) {
  const element = Object.assign(document.createElement(tag), props);
  for (const child of children) if (child) element.append(child);
  return element;
}

export function link(href: string, ...children: Child[]): HTMLAnchorElement {
  return make("a", { href, target: "_blank", rel: "noopener noreferrer" }, ...children);
}

/** It ignores the second half of a double click, which was aimed at whatever was there before. */
export function button(label: string, act: () => unknown, className = ""): HTMLButtonElement {
  const onclick = ({ detail: clicks }: MouseEvent) => void (clicks < 2 && act());
  return make("button", { type: "button", className, onclick }, label);
}

export function removeButton(label: string, remove: () => unknown): HTMLButtonElement {
  return Object.assign(button("×", remove, "remove"), { title: label, ariaLabel: label });
}

export const note = (text: string) => make("p", { className: "note" }, text);
export const warning = (text: string) => make("p", { className: "warning" }, text);

export function failure(error: unknown): HTMLElement {
  const text = error instanceof Error ? error.message : String(error);
  return make("p", { className: "failure", role: "alert" }, text);
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

export function when(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** One child of a list. It is built again only if its key changes, or a signed URL in it has expired. */
export type Item = [key: string, build: () => HTMLElement];

function hasExpired(element: HTMLElement): boolean {
  const links = [...element.querySelectorAll<HTMLElement>("[data-expires]")];
  return links.some(({ dataset }) => Date.parse(dataset.expires ?? "") < Date.now());
}

/** Makes `items` the children of `list`. Those that stay keep their focus, and their frames don't reload. */
export function showItems(list: HTMLElement, items: Item[]): void {
  const wanted = new Set(items.map(([key]) => key));
  const kept = new Map<string, HTMLElement>();
  for (const child of [...list.children] as HTMLElement[]) {
    const key = child.dataset.key ?? "";
    if (wanted.has(key) && !hasExpired(child)) kept.set(key, child);
    else child.remove();
  }
  for (const [index, [key, build]] of items.entries()) {
    const element = kept.get(key) ?? build();
    element.dataset.key = key;
    if (list.children[index] !== element) list.insertBefore(element, list.children[index] ?? null);
  }
}
