/** Stored charts and files. */
import { send } from "./api";
import { type Child, link, make } from "./dom";
import type { Asset } from "./types";

const signed = /\/content(?:\/[\w-]+)+\/[^/\\?#]+\?sig=[\w.]+$/;

/** Returns a signed URL by way of this page's own origin, the only one that its policy allows. Any other gives "". */
export function local(url: string): string {
  const path = signed.exec(url)?.[0];
  return path ? `.${path.slice(path.lastIndexOf("/content/"))}` : "";
}

type Signed = Pick<Asset, "url" | "expires_at">;

export function linkTo({ url, expires_at }: Signed, ...children: Child[]): HTMLAnchorElement {
  const element = link(local(url), ...children);
  if (expires_at) element.dataset.expires = expires_at;
  return element;
}

/** A chart at its full height. A click opens it at its full width too. */
export function picture(image: Signed, alt = ""): HTMLElement {
  const element = linkTo(image, make("img", { src: local(image.url), alt: alt || "A chart" }));
  return Object.assign(element, { className: "picture" });
}

export function fileSize(bytes: number): string {
  const units = ["bytes", "kB", "MB", "GB"];
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), units.length - 1);
  return `${(bytes / 1000 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 })} ${units[power]}`;
}

export function downloads(files: Asset[]): Child {
  const links = files.map((file) =>
    linkTo(file, `↓ ${file.name}`, make("small", {}, fileSize(file.size ?? 0))),
  );
  return files.length > 0 && make("div", { className: "row downloads" }, ...links);
}

/** Downloads what takes a key, which a link can't send. */
export async function save(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await send("GET", path)).blob());
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
