/** What the server has put in a report's file. */
import type { Load, Settings } from "../frame/messages";

interface Contents extends Pick<Load, "script" | "styles" | "icons" | "timeZone"> {
  document: string;
  theme: string;
  locale: string;
  /** For each name, the id of the element that holds its data. */
  frames: Record<string, string>;
}

const textOf = (id: string) => document.getElementById(id)?.textContent ?? "";

export const contents: Contents = JSON.parse(textOf("contents"));

export function loadMessage(settings: Settings): Load {
  const { script, styles, icons, timeZone } = contents;
  const frames = Object.fromEntries(Object.entries(contents.frames).map(([name, id]) => [name, textOf(id)]));
  return { type: "load", script, styles, icons, frames, timeZone, settings };
}

export function footerLines(): string[] {
  return [...document.querySelectorAll("footer :is(h2, p, pre)")].map((line) => line.textContent ?? "");
}
