/** Makes Node look like the report's frame. It must be imported before React DOM. */
import { Window } from "happy-dom";

const page = new Window({
  width: 1200,
  height: 800,
  settings: {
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
const replaced = new Set(["Event", "CustomEvent", "EventTarget", "navigator", "Blob"]);
for (const name of [
  ...Object.keys(page),
  ...inherited,
  "location",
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

export const realSetTimeout = setTimeout;
const nothing = () => undefined;
provide({
  window: globalThis,
  self: globalThis,
  // With console.timeStamp, React would describe every row in every prop for a profiler.
  console: Object.fromEntries(
    Object.keys(console).map((method) => [method, method === "timeStamp" ? undefined : nothing]),
  ),
  alert: nothing,
  // A report that pretends to load for a second is checked without the wait, and no timer outlives the check.
  setTimeout: (callback: () => void, _: number, ...rest: []) => realSetTimeout(callback, 0, ...rest).unref(),
  setInterval: nothing,
  requestAnimationFrame: nothing,
  cancelAnimationFrame: nothing,
  fetch: () => Promise.reject(new TypeError("a report has no network; take its data from load_dataframe")),
});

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
