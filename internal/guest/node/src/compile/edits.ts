import { LINE_BREAK } from "./source";

interface Span {
  start: number;
  end: number;
}

interface Edit extends Span {
  text: string;
  /** Orders the edits that start at one position. */
  rank: number;
}

/** Changes to source text that move nothing to another line. */
export class Edits {
  private readonly edits: Edit[] = [];

  constructor(readonly source: string) {}

  /** Surrounds a span. Of two that nest, the outer must be wrapped first. */
  wrap({ start, end }: Span, before: string, after: string): void {
    const rank = this.edits.length + 1;
    this.edits.push({ start, end: start, text: before, rank }, { start: end, end, text: after, rank: -rank });
  }

  replace({ start, end }: Span, text: string): void {
    const breaks = this.source.slice(start, end).match(LINE_BREAK) ?? [];
    this.edits.push({ start, end, text: text + breaks.join(""), rank: Number.MAX_SAFE_INTEGER });
  }

  apply(): string {
    let result = "";
    let position = 0;
    for (const edit of this.edits.sort((a, b) => a.start - b.start || a.rank - b.rank)) {
      result += this.source.slice(position, edit.start) + edit.text;
      position = edit.end;
    }
    return result + this.source.slice(position);
  }
}
