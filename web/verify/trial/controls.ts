/** Works a report's buttons, selects and forms as a reader would, and those that they reveal. */
import { truncate } from "../../kit/format";
import { propsOf } from "./fibers";

interface Action {
  /** The same from one render to the next. */
  id: string;
  /** As in `a click on "Details"`. */
  description: string;
  /** The trial makes up what is typed. */
  types?: boolean;
  /** Returns the way back, if there is one. */
  perform: () => (() => void) | undefined;
}

export interface Reader {
  container: HTMLElement;
  /** Names the place in the code that made an element. */
  sourceOf: (element: Element) => unknown;
  /** Whether the code spells a text out. Such choices differ in what they run, and those from the data seldom do. */
  isSpelt: (text: string) => boolean;
  /** A date and a letter from the data, so that filters find something. */
  samples: { date: string; letter: string };
  /** Lets the page settle, and checks it. If it returns false, the exploration ends. */
  after: (description: string, typed: boolean) => Promise<boolean>;
}

const maxChoices = { spelt: 40, fromData: 8 };
/** What is pointed at is mostly one of a great many cells, and each renders them all again. */
const maxPointings = 2;
const maxDepth = 5;
const kitsOwn = ".gb-actions, .gb-table thead";
const marks =
  ".recharts-bar-rectangle, .recharts-pie-sector, .recharts-scatter-symbol, .recharts-legend-item";

function fire(element: Element, ...events: Event[]): undefined {
  for (const event of events) element.dispatchEvent(event);
  return undefined;
}

const bubbling = { bubbles: true, cancelable: true };

/** React notices a change only if it bypasses the element's own setter. */
function fill(field: Element, value: string): () => void {
  const before = (field as HTMLInputElement).value;
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value")?.set?.call(field, value);
  fire(field, new Event("input", bubbling), new Event("change", bubbling));
  return () => fill(field, before);
}

function click(element: Element): undefined {
  return fire(element, new MouseEvent("click", bubbling));
}

function nameOf(element: Element): string {
  const text =
    element.textContent?.trim() || element.getAttribute("aria-label") || element.getAttribute("placeholder");
  return text ? `"${truncate(text, 40)}"` : `<${element.localName}>`;
}

export class Explorer {
  /** Whether some choice was passed over. */
  incomplete = false;
  private readonly reader: Reader;
  private readonly known = new Set<string>();
  private readonly firstValues = new WeakMap<Element, string>();
  /** The actions that the page offers now. */
  private listed: Action[] | undefined;
  private ended = false;

  constructor(reader: Reader) {
    this.reader = reader;
  }

  /** Tries each action that is new, and beneath it those that it brings. `opener` is the one that led here. */
  async explore(opener?: Action, depth = 0): Promise<void> {
    const fresh = this.actions().filter(({ id }) => !this.known.has(id));
    for (const { id } of fresh) this.known.add(id);
    for (const { id } of fresh.sort((a, b) => Number(a.types ?? false) - Number(b.types ?? false))) {
      // An earlier action may have closed what holds this one.
      if (!this.find(id) && opener) await this.perform(this.find(opener.id));
      const action = this.find(id);
      const undo = await this.perform(action);
      if (this.ended) return;
      if (action && depth < maxDepth) await this.explore(action, depth + 1);
      else this.incomplete = true;
      if (action && undo) await this.perform({ ...action, perform: () => void undo() });
    }
  }

  private find(id: string): Action | undefined {
    return this.actions().find((action) => action.id === id);
  }

  private async perform(action: Action | undefined): Promise<(() => void) | undefined> {
    if (!action || this.ended) return undefined;
    this.listed = undefined;
    // What the action throws is reported as uncaught, and is put down to it.
    const checked = this.reader.after(action.description, action.types ?? false);
    const undo = action.perform();
    this.ended = !(await checked);
    this.incomplete ||= this.ended;
    return undo;
  }

  private actions(): Action[] {
    if (this.listed) return this.listed;
    const counts = new Map<unknown, number>();
    const count = (key: unknown) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key) ?? 0;
    this.listed = [...this.reader.container.querySelectorAll("*")].flatMap((element) => {
      const actions = this.actionsOf(element);
      if (actions.length === 0) return [];
      const source = `${this.reader.sourceOf(element)} ${element.localName}`;
      const id = `${source} ${count(source)}`;
      const spelt = this.reader.isSpelt(element.textContent?.replace(/[^\p{L}\p{N})]+$/u, "").trim() ?? "");
      const fromData = !spelt || count(`${source} ${element.textContent}`) > 1;
      if (!this.hasRoom(count(`${source} ${fromData}`), !fromData)) return [];
      return actions
        .filter((action) => action.id !== "point" || count(`${source} point`) <= maxPointings)
        .map((action) => ({ ...action, id: `${id} ${action.id}` }));
    });
    return this.listed;
  }

  private hasRoom(count: number, spelt: boolean): boolean {
    const room = count <= (spelt ? maxChoices.spelt : maxChoices.fromData);
    this.incomplete ||= !room;
    return room;
  }

  private actionsOf(element: Element): Action[] {
    const props = propsOf(element);
    const handles = Object.keys(props).some(
      (name) => /^(on[A-Z]|action$)/.test(name) && typeof props[name] === "function",
    );
    if (!handles || props.disabled || element.closest(kitsOwn)) return [];
    const clicking = {
      id: "click",
      description: `a click on ${nameOf(element)}`,
      perform: () => click(element),
    };
    if (element.closest(".recharts-wrapper"))
      return element.matches(marks) && element.closest(".clickable") ? [clicking] : [];
    if (element instanceof HTMLSelectElement) return this.choicesOf(element);
    if (element instanceof HTMLFormElement) return [this.submitting(element)];
    if (element.matches("[type=radio]")) return [clicking];
    if (element.matches("[type=checkbox]"))
      return [{ ...clicking, perform: () => click(element) ?? (() => click(element)) }];
    if (element.matches("input, textarea") && !element.matches("[type=button], [type=submit]"))
      return this.typing(element);
    const actions: Action[] = props.onClick ? [clicking] : [];
    if (props.onMouseEnter || props.onMouseOver) {
      const perform = () =>
        fire(element, new MouseEvent("mouseover", bubbling)) ??
        (() => fire(element, new MouseEvent("mouseout", bubbling)));
      actions.push({ id: "point", description: `pointing at ${nameOf(element)}`, perform });
    }
    return actions;
  }

  private choicesOf(select: HTMLSelectElement): Action[] {
    const first = this.firstValues.get(select) ?? select.value;
    this.firstValues.set(select, first);
    const tried = { true: 0, false: 0 };
    return [...select.options].flatMap(({ value, textContent, disabled, hidden }, index, all) => {
      const spelt = this.reader.isSpelt(value);
      if (disabled || hidden || !(index === all.length - 1 || this.hasRoom(++tried[`${spelt}`], spelt)))
        return [];
      const perform = () => {
        fill(select, value);
        // The next option takes this one's place, so only the last needs a way back.
        return index === all.length - 1 ? () => fill(select, first) : undefined;
      };
      return [
        { id: `option ${index}`, description: `choosing "${truncate(textContent ?? "", 40)}"`, perform },
      ];
    });
  }

  private textFor(field: Element): string {
    const { type, min, max, value } = field as HTMLInputElement;
    const { date, letter } = this.reader.samples;
    if (type === "range") return String(Math.round((Number(min) + Number(max || 100)) / 2));
    if (type === "number" || /^\d+(\.\d+)?$/.test(value))
      return String(Math.min(Number(value || min) + 1, Number(max || Infinity)));
    return { date, month: date.slice(0, 7), "datetime-local": `${date}T00:00` }[type] ?? letter;
  }

  /** Typing is followed by Enter and by the buttons beside the field, one of which may be "Apply". */
  private typing(field: Element): Action[] {
    if ((field as HTMLInputElement).readOnly) return [];
    const text = this.textFor(field);
    const perform = () => {
      const undo = fill(field, text);
      queueMicrotask(() => {
        fire(
          field,
          new KeyboardEvent("keydown", { ...bubbling, key: "Enter" }),
          new FocusEvent("focusout", bubbling),
        );
        const beside = (field.closest("label") ?? field).parentElement?.querySelector(":scope > button");
        if (beside && !field.closest("form")) click(beside);
      });
      return undo;
    };
    return [{ id: "type", description: `typing "${text}" in ${nameOf(field)}`, types: true, perform }];
  }

  private submitting(form: HTMLFormElement): Action {
    const perform = () => {
      for (const field of form.querySelectorAll<HTMLInputElement>("input, textarea")) {
        if (field.value === "" && field.type !== "file") fill(field, this.textFor(field));
      }
      queueMicrotask(() => fire(form, new SubmitEvent("submit", bubbling)));
      return undefined;
    };
    return { id: "submit", description: "submitting a form", types: true, perform };
  }
}
