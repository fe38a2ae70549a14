/**
 * The Markdown that models write, as elements. Raw HTML stays text. The only
 * images are the server's own, since fetching any other could carry data out.
 */
import type { MarkdownIt, Token } from "markdown-it";
import { send } from "./api";
import { local, picture } from "./assets";
import { link, make, note } from "./dom";

let parser: MarkdownIt | undefined;
let loading: Promise<unknown> | undefined;

/** The library is apart from the page because installing it takes Node, which running Python doesn't. */
async function load(): Promise<void> {
  const url = URL.createObjectURL(await (await send("GET", "console/markdown.js")).blob());
  const library: typeof import("markdown-it") = await import(url);
  URL.revokeObjectURL(url);
  parser = library.default({ html: false, breaks: true });
}

function anchor(href: string): HTMLElement {
  if (local(href)) return link(local(href));
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return make("span", {});
  return Object.assign(link(href), { title: href });
}

/** The tag is one of the library's own few, and never the text's. */
function open(token: Token): HTMLElement {
  const attribute = (name: string) => String(token.attrGet(name) ?? "");
  if (token.tag === "a") return anchor(attribute("href"));
  if (token.tag === "ol") return make("ol", { start: Number(attribute("start") || 1) });
  // The page's own headings come first.
  const tag = token.tag.replace(/^h(\d)$/, (_, level) => `h${Math.min(Number(level) + 2, 6)}`);
  const element = document.createElement(tag);
  const align = /^text-align:(\w+)$/.exec(attribute("style"))?.[1];
  if (align) element.className = align;
  return element;
}

function leaf(token: Token): Node | string {
  switch (token.type) {
    case "inline":
      return build(token.children ?? []);
    case "code_inline":
      return make("code", {}, token.content);
    case "code_block":
    case "fence":
      return make("pre", {}, token.content);
    case "softbreak":
    case "hardbreak":
      return make("br", {});
    case "hr":
      return make("hr", {});
    case "image": {
      const [url, alt] = [String(token.attrGet("src")), build(token.children ?? []).textContent ?? ""];
      return local(url) ? picture({ url }, alt) : alt;
    }
    default:
      return token.content;
  }
}

function build(tokens: Token[]): DocumentFragment {
  const root = document.createDocumentFragment();
  const parents: ParentNode[] = [];
  for (const token of tokens.filter(({ hidden }) => !hidden)) {
    const parent = parents.at(-1) ?? root;
    if (token.nesting === 0) parent.append(leaf(token));
    else if (token.nesting === -1) parents.pop();
    else if (token.tag !== "table") parents.push(parent.appendChild(open(token)));
    else parents.push(parent.appendChild(make("div", { className: "scroll" })).appendChild(open(token)));
  }
  return root;
}

/** The text as it was written, but for its charts. */
function unformatted(text: string): HTMLElement {
  const parts = text.replaceAll("&lt;", "<").split(/!\[[^\]]*\]\(([^\s)]+)\)/);
  const children = parts.map((part, index) =>
    index % 2 === 0 ? part : local(part) && picture({ url: part }),
  );
  return make("div", { className: "unformatted" }, ...children);
}

/** An element that shows Markdown, and can be given more of it. */
export class Prose {
  readonly element = make("div", { className: "prose" });
  #text = "";

  constructor(text: string) {
    this.show(text);
    if (parser) return;
    loading ??= load().finally(() => {
      loading = undefined; // after a failure, the next answer tries again
    });
    loading.then(
      () => this.show(this.#text),
      (error) => this.element.append(note(`This is not formatted: ${error.message}`)),
    );
  }

  show(text: string): void {
    this.#text = text;
    const content = parser ? build(parser.parse(text, {})) : unformatted(text);
    // A chart that is already there would load again, and the text below it would jump.
    const shown = new Map([...this.element.querySelectorAll("img")].map((image) => [image.src, image]));
    for (const image of content.querySelectorAll("img")) {
      image.replaceWith(shown.get(image.src) ?? image);
      shown.delete(image.src);
    }
    this.element.replaceChildren(content);
  }
}
