import type { Diagnostic, Locate, Place } from "./diagnostic";

/** The name under which the report's code shows in stack traces. */
export const filename = "report.js";

const frame = /report\.js:(\d+):(\d+)/;
const most = 10;

/** What went wrong while a report ran, each thing once, with its place in the source. */
export class Findings {
  private readonly found = new Map<string, Diagnostic>();
  private readonly locate: Locate;

  constructor(locate: Locate) {
    this.locate = locate;
  }

  /** The deepest place in the report's own code. */
  placeIn(stack: string | undefined): Place {
    const [, line, column] = frame.exec(stack ?? "") ?? [];
    return line ? this.locate(Number(line) - 1, Number(column) - 1) : {};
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
