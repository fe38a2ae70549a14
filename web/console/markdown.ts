/**
 * The Markdown that models write, as elements. Raw HTML stays text. Every image
 * but the answer's own charts is dropped, since fetching one could carry data out.
 */
import { type Child, link, make } from "./dom";
import { type Asset, picture } from "./run";

const span =
  /\\([!-/:-@[-`{-~])|`([^`]+)`|(!?)\[([^\]]*)\]\(<?([^\s)>]*)[^)]*\)|\*\*(.+?)\*\*|\*([^\s*][^*]*)\*/gis;
const listItem = /^\s*(?:[-*+]|(\d+)[.)])\s+/;
const tableRule = /^\s*\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)*\|?\s*$/;

/** The server writes the bracket of what would be a tag as an entity. */
const unescaped = (text: string) => text.replaceAll("&lt;", "<");

function inline(text: string, images: Asset[]): Child[] {
  const parts: Child[] = [];
  let position = 0;
  for (const match of text.matchAll(span)) {
    const [whole, escaped, code, isImage, label = "", url, strong, emphasis] = match;
    parts.push(unescaped(text.slice(position, match.index)), escaped, code && make("code", {}, code));
    position = match.index + whole.length;
    if (strong) parts.push(make("strong", {}, ...inline(strong, images)));
    if (emphasis) parts.push(make("em", {}, ...inline(emphasis, images)));
    if (isImage) parts.push(...images.filter((image) => image.url === url).map(picture));
    else if (url !== undefined)
      parts.push(/^https?:\/\//.test(url) ? link(url, unescaped(label)) : unescaped(label));
  }
  return [...parts, unescaped(text.slice(position))];
}

function table(lines: string[], images: Asset[]): HTMLElement {
  const rows = lines.map((line, index) => {
    const cells = line
      .trim()
      .replace(/^\||\|$/g, "")
      .split(/(?<!\\)\|/);
    return make(
      "tr",
      {},
      ...cells.map((cell) => make(index === 0 ? "th" : "td", {}, ...inline(cell.trim(), images))),
    );
  });
  return make("div", { className: "scroll" }, make("table", {}, ...rows));
}

export function renderMarkdown(text: string, images: Asset[]): HTMLElement[] {
  const lines = text.split(/\r?\n/);
  const takeWhile = (wanted: (line: string) => boolean) => {
    const end = lines.findIndex((line) => !wanted(line));
    return lines.splice(0, end < 0 ? lines.length : end);
  };
  const blocks: HTMLElement[] = [];
  for (let line = lines.shift(); line !== undefined; line = lines.shift()) {
    const [, fence] = /^\s*(```+|~~~+)/.exec(line) ?? [];
    const [, hashes, heading = ""] = /^(#{1,6})\s+(.*)/.exec(line) ?? [];
    const item = listItem.exec(line);
    if (fence) {
      blocks.push(make("pre", {}, takeWhile((next) => !next.trim().startsWith(fence)).join("\n")));
      lines.shift();
    } else if (hashes) {
      blocks.push(make(hashes.length > 2 ? "h4" : "h3", {}, ...inline(heading, images)));
    } else if (line.includes("|") && tableRule.test(lines[0] ?? "")) {
      blocks.push(table([line, ...takeWhile((next) => next.includes("|")).slice(1)], images));
    } else if (item) {
      const items = [line, ...takeWhile((next) => listItem.test(next))].map((each) =>
        make("li", {}, ...inline(each.replace(listItem, ""), images)),
      );
      blocks.push(item[1] ? make("ol", { start: Number(item[1]) }, ...items) : make("ul", {}, ...items));
    } else if (line.startsWith(">")) {
      const quoted = [line, ...takeWhile((next) => next.startsWith(">"))].map((each) => each.slice(1));
      blocks.push(make("blockquote", {}, ...inline(quoted.join("\n"), images)));
    } else if (/^\s*([-*_])\1\1+\s*$/.test(line)) {
      blocks.push(make("hr", {}));
    } else if (line.trim() !== "") {
      const rest = takeWhile((next) => /^[^\s#>|`~]/.test(next) && !listItem.test(next));
      blocks.push(make("p", {}, ...inline([line, ...rest].join("\n"), images)));
    }
  }
  return blocks;
}
