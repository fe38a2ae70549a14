/** The user's code, and the JavaScript that stands for it. */
export interface Source {
  /** Its name in stack traces. */
  name: string;
  original: string;
  javascript: string;
  /** Takes a line of the JavaScript to the line that the user wrote. */
  originalLine(line: number): number;
}

/** What ends a line, as V8 counts them. */
export const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/g;

export function plainSource(name: string, original: string, javascript = original): Source {
  return { name, original, javascript, originalLine: (line) => line };
}

/** A mistake found before the code ran, at a line of the original. */
export class CompileError extends SyntaxError {
  constructor(
    message: string,
    readonly line: number,
    readonly column?: number,
  ) {
    super(message);
  }

  /** Converts an error of acorn or sucrase, which end their message with the position. */
  static fromParser(error: unknown, source: Source): unknown {
    const { message, loc } = error as { message: string; loc?: { line: number; column: number } };
    if (!loc) return error;
    const column = source.javascript === source.original ? loc.column : undefined;
    return new CompileError(message.replace(/ \(\d+:\d+\)$/, ""), source.originalLine(loc.line), column);
  }
}
