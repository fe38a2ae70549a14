import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";

/** A place in the report's source, counted from 1. */
export interface Place {
  line?: number;
  column?: number;
}

export interface Diagnostic extends Place {
  kind: "syntax" | "import" | "frame" | "field" | "exception" | "render";
  message: string;
  suggestion?: string | undefined;
}

/** Takes a line (from 1) and a column (from 0) of the compiled code back to the source. */
export type Locate = (line: number, column: number) => Place;

export function locator(sourceMap: string): Locate {
  const map = new TraceMap(sourceMap);
  return (line, column) => {
    const found = originalPositionFor(map, { line: Math.max(1, line), column });
    return found.line === null ? {} : { line: found.line, column: found.column + 1 };
  };
}

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      row.push(Math.min((row[j] ?? 0) + 1, (above[j + 1] ?? 0) + 1, (above[j] ?? 0) + Number(a[i] !== b[j])));
    }
    above = row;
  }
  return above.at(-1) ?? 0;
}

/** Names the candidates that look most like a misspelt name, if any does. */
export function didYouMean(name: string, candidates: Iterable<string>): string | undefined {
  const wanted = name.toLowerCase().slice(0, 100);
  const scored = [...candidates].map((candidate) => {
    const other = candidate.toLowerCase();
    const overlaps =
      Math.min(wanted.length, other.length) > 3 && (wanted.includes(other) || other.includes(wanted));
    const distance = editDistance(wanted, other);
    return {
      candidate,
      distance,
      near: overlaps || distance <= Math.max(3, wanted.length, other.length) / 3,
    };
  });
  const best = scored.filter(({ near }) => near).sort((a, b) => a.distance - b.distance);
  const named = best.filter(({ distance }) => distance === best[0]?.distance).slice(0, 3);
  return named.length > 0
    ? `did you mean ${named.map(({ candidate }) => `"${candidate}"`).join(" or ")}?`
    : undefined;
}

export function listOf(names: string[], most = 40): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}
