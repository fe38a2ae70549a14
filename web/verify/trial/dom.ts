/** Makes Node look like the report's frame. It must be imported before React DOM. */
import { BrowserErrorCaptureEnum, Window } from "happy-dom";

const page = new Window({
  width: 1200,
  height: 800,
  settings: {
    errorCapture: BrowserErrorCaptureEnum.disabled,
    disableJavaScriptFileLoading: true,
    disableCSSFileLoading: true,
    navigation: {
      disableMainFrameNavigation: true,
      disableChildFrameNavigation: true,
      disableChildPageNavigation: true,
    },
  },
});

function define(name: string, descriptor: PropertyDescriptor): void {
  Object.defineProperty(globalThis, name, { configurable: true, ...descriptor });
}

function provide(values: object): void {
  for (const [name, value] of Object.entries(values)) define(name, { value, writable: true });
}

const members = page as unknown as Record<string, unknown>;
const inherited = [
  "addEventListener",
  "removeEventListener",
  "dispatchEvent",
  "getComputedStyle",
  "matchMedia",
  "innerWidth",
  "innerHeight",
];
const replaced = new Set(["Event", "CustomEvent", "EventTarget", "navigator", "Blob", "FormData"]);
for (const name of [
  ...Object.keys(page),
  ...inherited,
  "history",
  "navigator",
  "screen",
  "devicePixelRatio",
]) {
  if (name in globalThis && !replaced.has(name)) continue;
  const value = members[name];
  provide({ [name]: typeof value === "function" && /^[a-z]/.test(name) ? value.bind(page) : value });
}

// There is no layout here, and charts draw nothing in a box of no size. The kit's are left so: their
// rows are still worked through, and to draw them would take long and run none of the report's code.
page.Element.prototype.getBoundingClientRect = function () {
  return this.className === "gb-plot" ? new page.DOMRect() : new page.DOMRect(0, 0, 800, 400);
};

// Recharts measures each label in this element, and a real style is slow to set.
const ruler = page.document.createElement("span");
page.document.body.append(ruler);
ruler.id = "recharts_measurement_span";
ruler.getBoundingClientRect = () => new page.DOMRect(0, 0, ruler.textContent.length * 7, 14);
Object.defineProperty(ruler, "style", { value: {} });

const realSetTimeout = setTimeout;

/** Waits some turns of the event loop, in which effects, promises and timers may run. */
export async function settle(turns: number): Promise<void> {
  for (let turn = 0; turn < turns; turn++)
    await new Promise((resume) => realSetTimeout(() => setImmediate(resume), 0));
}

// Two trials of one report must show the same, so time stands still and chance repeats itself.
const now = Date.now();
Date.now = () => now;

export function restartChance(): void {
  let state = 1;
  Math.random = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

export function onLinkClick(handle: (link: Element) => void): void {
  page.HTMLAnchorElement.prototype.click = function (this: unknown) {
    handle(this as Element);
  };
}

function refuseToLeave(): never {
  throw new Error("a report can't open a window or leave its page; show the address as text");
}

const nothing = () => undefined;
provide({
  window: globalThis,
  self: globalThis,
  // With console.timeStamp, React would describe every row in every prop for a profiler.
  console: Object.fromEntries(
    Object.keys(console).map((method) => [method, method === "timeStamp" ? undefined : nothing]),
  ),
  alert: nothing,
  confirm: () => true,
  prompt: (_: string, given = "") => given,
  print: nothing,
  scrollTo: nothing,
  scrollBy: nothing,
  getSelection: () => page.document.getSelection(),
  open: refuseToLeave,
  parent: { postMessage: nothing },
  // React reports through this what a handler throws.
  reportError: (error: Error) => process.emit("uncaughtException", error),
  // A report that pretends to load for a second is checked without the wait, and no timer outlives the check.
  setTimeout: (callback: () => void, _: number, ...rest: []) => realSetTimeout(callback, 0, ...rest).unref(),
  setInterval: nothing,
  requestAnimationFrame: nothing,
  cancelAnimationFrame: nothing,
  fetch: () => Promise.reject(new TypeError("a report has no network; take its data from load_dataframe")),
});

const address = {
  ...Object.fromEntries(["hash", "search", "host", "hostname"].map((part) => [part, ""])),
  href: "about:srcdoc",
  pathname: "srcdoc",
  protocol: "about:",
  origin: "null",
};
const location = new Proxy(
  { ...address, assign: refuseToLeave, replace: refuseToLeave, reload: refuseToLeave },
  { set: (_, part) => part === "hash" || refuseToLeave() },
);
define("location", { get: () => location, set: refuseToLeave });

Object.assign(URL, { createObjectURL: () => "blob:null/file", revokeObjectURL: nothing });
// There is nothing to draw on, so a canvas takes any call and gives the same again.
const pen: object = new Proxy(nothing, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => 0 : pen),
  apply: () => pen,
  set: () => true,
});
Object.assign(page.HTMLCanvasElement.prototype, { getContext: () => pen });
Object.assign(page.document, { execCommand: () => true });
Object.assign(page.Element.prototype, { requestFullscreen: async () => undefined });
Object.defineProperty(page.navigator, "clipboard", { value: { writeText: async () => undefined } });

for (const name of ["localStorage", "sessionStorage"]) {
  define(name, {
    get() {
      throw new Error(`a report can't use ${name}; keep the value in useState`);
    },
  });
}

// Browsers have these, and Node only from version 21.
function groupBy<Item>(
  items: Iterable<Item>,
  keyOf: (item: Item, index: number) => unknown,
): Map<unknown, Item[]> {
  const groups = new Map<unknown, Item[]>();
  [...items].forEach((item, index) => {
    const key = keyOf(item, index);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  });
  return groups;
}
if (!("groupBy" in Map)) {
  Object.assign(Map, { groupBy });
  Object.assign(Object, {
    groupBy: (...given: Parameters<typeof groupBy>) => Object.fromEntries(groupBy(...given)),
  });
}
