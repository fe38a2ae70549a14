import { formatValue, humanize, withoutNoise } from "./format";
import type { Aggregate } from "./options";

/** The values that become one mark. */
export class Tally {
  private readonly values: number[] = [];

  /** One tally of the rows behind several marks. Adding the marks is right only for sums and counts. */
  static of(tallies: (Tally | undefined)[]): Tally {
    const whole = new Tally();
    for (const tally of tallies) for (const value of tally?.values ?? []) whole.add(value);
    return whole;
  }

  add(value: number | null): void {
    if (value !== null) this.values.push(value);
  }

  result(how: Aggregate): number | null {
    const { values } = this;
    if (how === "count") return values.length;
    if (values.length === 0) return null;
    if (how === "min" || how === "max") return values.reduce((a, b) => Math[how](a, b));
    if (how === "median") {
      const sorted = Float64Array.from(values).sort();
      return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
    }
    const sum = withoutNoise(values.reduce((a, b) => a + b));
    return how === "sum" ? sum : sum / values.length;
  }
}

export function addsUp(how: Aggregate): boolean {
  return how === "sum" || how === "count";
}

export function aggregateNote(how: Aggregate, rows: number): string {
  return `${humanize(how)} over ${formatValue(rows)} rows`;
}

/** Splits items into the `count` of greatest size and the rest, each in its own order. */
export function largest<Item>(
  items: Item[],
  count: number,
  sizeOf: (item: Item) => number | null,
): [Item[], Item[]] {
  if (items.length <= count) return [items, []];
  const ranked = items.map((item) => ({ item, size: Math.abs(sizeOf(item) ?? 0) }));
  ranked.sort((a, b) => b.size - a.size);
  const kept = new Set(ranked.slice(0, count).map(({ item }) => item));
  return [items.filter((item) => kept.has(item)), items.filter((item) => !kept.has(item))];
}
