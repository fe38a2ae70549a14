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
  element.append(...children.filter((child): child is Node | string => Boolean(child)));
  return element;
}

export function link(href: string, ...children: Child[]): HTMLAnchorElement {
  return make("a", { href, target: "_blank", rel: "noopener noreferrer" }, ...children);
}

export function failure(error: unknown): HTMLElement {
  return make(
    "pre",
    { className: "failure", role: "alert" },
    error instanceof Error ? error.message : String(error),
  );
}

export function removeButton(label: string, remove: () => void): HTMLButtonElement {
  return make(
    "button",
    { type: "button", className: "remove", title: label, ariaLabel: label, onclick: remove },
    "×",
  );
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** Runs a form's work, one at a time, with a Stop button, and shows its failure in `output`. */
export function onSubmit(
  form: HTMLFormElement,
  output: HTMLElement,
  work: (signal: AbortSignal, action: string) => Promise<void>,
): void {
  let running: AbortController | undefined;
  form.querySelector(".stop")?.addEventListener("click", () => running?.abort());
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (running) return;
    running = new AbortController();
    form.ariaBusy = "true";
    output.replaceChildren();
    try {
      await work(running.signal, event.submitter?.id ?? "");
    } catch (error) {
      output.append(running.signal.aborted ? make("p", { className: "note" }, "Stopped.") : failure(error));
    } finally {
      running = undefined;
      form.ariaBusy = "false";
    }
  });
}
