/** What an agent did on the way to its answer. */
import { picture } from "./assets";
import { type Item, make, plural, showItems } from "./dom";
import type { Step } from "./types";

const toolNames: Record<string, string> = {
  execute_sql: "SQL",
  execute_python: "Python",
  show_table: "Table",
  search_metadata: "Search",
};

/** A call to the model that went well, and in which it said nothing, is not worth a line. */
const matters = ({ kind, status, output }: Step) => kind !== "model" || status !== "ok" || Boolean(output);

function stepElement({ kind, status, title, tool = "", input, output, images = [] }: Step): HTMLElement {
  if (kind === "model") return make("li", { className: status }, output || title);
  const label = tool
    ? [make("b", {}, toolNames[tool] ?? tool), make("code", {}, title.replace(tool, "").trim())]
    : [make("b", {}, title)];
  const details = make(
    "details",
    {},
    make("summary", {}, ...label, status === "failed" && make("small", {}, "failed")),
    input && make("pre", {}, input),
    output && make("pre", { className: "printed" }, output),
    ...images.map((image) => picture(image)),
  );
  return make("li", { className: status }, details);
}

export class Steps {
  readonly #summary = make("summary", {});
  readonly #list = make("ol", {});
  readonly element = make("details", { className: "steps" }, this.#summary, this.#list);

  constructor(readonly steps: Step[]) {
    this.#show();
  }

  update(step: Step): void {
    this.steps[step.index] = step;
    this.#show();
  }

  #show(): void {
    const shown = this.steps.filter(matters);
    const item = (step: Step): Item => [
      `${step.index} ${step.status} ${step.title}`,
      () => stepElement(step),
    ];
    showItems(this.#list, shown.map(item));
    this.#summary.textContent = plural(shown.length, "step");
    this.element.hidden = shown.length === 0;
  }
}
