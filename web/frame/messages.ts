/** What the shell and the report's frame say to each other. The shell believes none of it unchecked. */

export interface Settings {
  theme: "light" | "dark";
  locale: string;
}

export interface Icon {
  name: string;
  node: unknown[];
}

/** Everything that the frame needs, since it can fetch nothing. */
export interface Load {
  type: "load";
  script: string;
  styles: string;
  icons: Record<string, Icon>;
  /** For each name, the frame's columns as JSON. */
  frames: Record<string, string>;
  timeZone: string;
  settings: Settings;
}

/** In pixels, what A4 and Letter both have room for between their margins. */
export const paperWidth = 700;

export type ToFrame =
  | Load
  | { type: "settings"; settings: Settings }
  /** With `asOnScreen` it is for a picture, and only the footer is added. */
  | { type: "print"; footer: string[]; asOnScreen?: boolean };

export type ToShell =
  | { type: "layout"; height: number; background: string }
  | { type: "print" | "printed" }
  /** `rows` is a list of lists, as JSON. */
  | { type: "download"; name: string; rows: string };

export function tellShell(message: ToShell): void {
  // The shell's origin is opaque too, so it can't be named.
  window.parent.postMessage(message, "*");
}

export function onShellMessage(handle: (message: ToFrame) => void): void {
  window.addEventListener("message", (event) => {
    if (event.source === window.parent) handle(event.data);
  });
}
