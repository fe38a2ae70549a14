import type { Diagnostic, Locate, Place } from "./diagnostic";

/** The name under which the report's code shows in stack traces. */
export const filename = "report.js";

const frame = /report\.js:(\d+):(\d+)/;
const most = 10;

/** The deepest line and column of the linked program in a stack trace, from 1. */
export function positionIn(stack: string | undefined): [number, number] | undefined {
  const [, line, column] = frame.exec(stack ?? "") ?? [];
  return line ? [Number(line), Number(column)] : undefined;
}

/** What went wrong while a report ran, each thing once, with its place in the source. */
export class Findings {
  private readonly found = new Map<string, Diagnostic>();
  private readonly locate: Locate;

  constructor(locate: Locate) {
    this.locate = locate;
  }

  /** The deepest place in the report's own code. */
  placeIn(stack: string | undefined): Place {
    const position = positionIn(stack);
    return position ? this.locate(position[0] - 1, position[1] - 1) : {};
  }

  here(): Place {
    return this.placeIn(new Error().stack);
  }

  add(diagnostic: Diagnostic): void {
    if (this.found.size < most) this.found.set(`${diagnostic.line} ${diagnostic.message}`, diagnostic);
  }

  list(): Diagnostic[] {
    return [...this.found.values()];
  }
}
