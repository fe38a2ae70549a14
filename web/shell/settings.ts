/** The theme and locale: the report's own, unless its URL or the page that embeds it says otherwise. */
import type { Settings } from "../frame/messages";

interface Wishes {
  theme?: unknown;
  locale?: unknown;
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let theme = "auto";
let locale = navigator.language;

function wish(wishes: Wishes): void {
  if (wishes.theme === "auto" || wishes.theme === "light" || wishes.theme === "dark") theme = wishes.theme;
  if (typeof wishes.locale === "string" && wishes.locale !== "") locale = wishes.locale;
}

export function currentSettings(): Settings {
  return { theme: theme === "dark" || (theme === "auto" && prefersDark.matches) ? "dark" : "light", locale };
}

export function watchSettings(own: Wishes, changed: () => void): void {
  wish(own);
  wish(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  prefersDark.addEventListener("change", changed);
  window.addEventListener("message", ({ source, data }) => {
    if (source !== window.parent || data?.type !== "glovebox:configure") return;
    wish(data);
    changed();
  });
}
