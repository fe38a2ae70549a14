// Turns V8's stack traces into ones that show the user's lines and none of the runner's.
import { LINE_BREAK, type Source } from "../compile/source";

const MAX_FRAMES = 20;
const MAX_SOURCE_CHARS = 200;
const FRAME = /^\s+at (?:async )?(?:(.*?) \()?(.*?):(\d+):\d+\)?$/;

/** By name. A session has many: its functions outlast their cells. */
const sources = new Map<string, Source>();

export function rememberSource(source: Source): void {
  sources.set(source.name, source);
}

export function forgetSources(): void {
  sources.clear();
}

export interface Frame {
  text: string;
  /** The user's own source and line, if the frame is in one. */
  source?: Source;
  line?: number;
}

export function userFrame(source: Source, line: number, caller?: string): Frame {
  const place = `${source.name}:${line}`;
  const code = source.original.split(LINE_BREAK)[line - 1]?.trim().slice(0, MAX_SOURCE_CHARS);
  return {
    source,
    line,
    text: `    at ${caller ? `${caller} (${place})` : place}${code ? `\n        ${code}` : ""}`,
  };
}

/** Returns the frames of the user's code and of packages, deepest first. */
export function readFrames(stack: string): Frame[] {
  const frames: Frame[] = [];
  for (const text of new Set(stack.split("\n"))) {
    const [, caller, file, line] = FRAME.exec(text) ?? [];
    if (!file) continue;
    const source = sources.get(file);
    if (source) {
      const name = caller?.endsWith("<anonymous>") ? undefined : caller?.replaceAll("$glovebox_", "");
      frames.push(userFrame(source, source.originalLine(Number(line)), name));
    } else if (/^(?:file:\/\/)?\//.test(file) && !file.startsWith(__dirname) && frames.length < MAX_FRAMES) {
      frames.push({ text });
    }
  }
  return frames;
}

/** Whether the nearest caller, apart from the runner and built-in functions, is the user's own code. */
export function isCalledByUser(): boolean {
  return readFrames(new Error().stack ?? "")[0]?.source !== undefined;
}

/** Keeps the runner out of every error's stack too, as code often prints one. */
export function configureStackTraces(): void {
  Error.stackTraceLimit = 50; // with ten, a package's frames can push out the user's
  Error.prepareStackTrace = (error, sites) => {
    // Node's own errors add their code in a toString of their own.
    const heading =
      error instanceof Error && "code" in error ? `${error}` : Error.prototype.toString.call(error);
    return [heading, ...sites.filter((site) => !site.getFileName()?.startsWith(__dirname))].join("\n    at ");
  };
}
