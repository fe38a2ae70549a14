/** The frame can neither navigate nor download, so links that mean well are carried out another way. */
import { tellShell } from "./messages";

const field = /(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r\n?|\n|$)/g;

function parseCSV(text: string): string[][] {
  const rows: string[][] = [[]];
  for (const [, quoted, bare, end] of text.trimEnd().matchAll(field)) {
    rows.at(-1)?.push(quoted?.replaceAll('""', '"') ?? bare ?? "");
    if (end === "") break;
    if (end !== ",") rows.push([]);
  }
  return rows;
}

export function handleLinks(): void {
  // The policy forbids fetching a blob's URL, so remember what each stands for.
  const blobs = new Map<string, Blob>();
  const { createObjectURL, revokeObjectURL } = URL;
  URL.createObjectURL = (object) => {
    const url = createObjectURL(object);
    if (object instanceof Blob) blobs.set(url, object);
    return url;
  };
  URL.revokeObjectURL = (url) => {
    blobs.delete(url);
    revokeObjectURL(url);
  };

  const follow = async (link: HTMLAnchorElement) => {
    const href = link.getAttribute("href") ?? "";
    if (href.startsWith("#")) document.getElementById(href.slice(1))?.scrollIntoView({ behavior: "smooth" });
    if (!link.download.endsWith(".csv")) return;
    const text = (await blobs.get(href)?.text()) ?? decodeURIComponent(href.slice(href.indexOf(",") + 1));
    tellShell({
      type: "download",
      name: link.download.slice(0, -".csv".length),
      rows: JSON.stringify(parseCSV(text)),
    });
  };
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    if (!link) return;
    event.preventDefault();
    void follow(link);
  });
  // A link that was never added to the document sends it no event.
  HTMLAnchorElement.prototype.click = function (this: HTMLAnchorElement) {
    void follow(this);
  };
}
