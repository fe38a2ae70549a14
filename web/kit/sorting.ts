/** Orders a column by what its cells mean, also where the report has already turned them into text. */
import { parseDate } from "./dates";
import { currentLocale } from "./settings";

/** What is sorted last, either way. */
const blank = /^\s*([-–—]|n\/?a)?\s*$/i;
const quantity = /^(\D*?)(\d(?:[\d.,'’\s]*\d)?|\.\d+)\s?(k|m|bn?|t|万|亿|億)?(?!\p{Script=Latin})(\D*)$/iu;
const withUnit = /^(\D*?)(\d(?:[\d.,'’\s]*\d)?)()(\D*)$/u;
const scales: Record<string, number> = {
  k: 1e3,
  m: 1e6,
  b: 1e9,
  bn: 1e9,
  t: 1e12,
  万: 1e4,
  亿: 1e8,
  億: 1e8,
};
const negative = /[-−(▼↓]/;
const decoration = /[-−+()▲▼↑↓\s\p{Cf}]/gu;
const monthNames =
  "january february march april may june july august september october november december".split(" ");

/** One number that shows its decimal mark settles the column. Failing that, the locale does. */
function decimalMark(numbers: string[]): string {
  for (const number of numbers) {
    const marks = number.match(/[.,]/g) ?? [];
    const last = marks.at(-1);
    if (!last) continue;
    if (marks[0] !== last) return last;
    if (marks.length > 1) return last === "." ? "," : ".";
    if (!/^[1-9]\d{0,2}[.,]\d{3}$/.test(number)) return last;
  }
  // Each mark stands before three digits. Beside a number with none, it must part thousands.
  const mark = numbers.join("").match(/[.,]/)?.[0];
  if (mark && numbers.some((number) => !number.includes(mark))) return mark === "." ? "," : ".";
  return (0.5).toLocaleString(currentLocale()).includes(",") ? "," : ".";
}

/** Reads texts such as "$1,200", "(5%)" and "1,2 M €", if all of them are amounts of one thing. */
export function readQuantities(texts: string[]): number[] | undefined {
  const parts = [];
  for (const text of texts) {
    const [, before = "", digits, scale = "", after = ""] = quantity.exec(text) ?? withUnit.exec(text) ?? [];
    // Dotted dates and version numbers have groups of other sizes than three.
    if (digits === undefined || /\.\d{1,2}\.|^\d{4,}\..*\./.test(digits)) return undefined;
    const unit = (before + after).replace(decoration, "").replace(/s$/, "");
    const sign = negative.test(before.replace(/\p{L}[-(]/gu, "")) ? -1 : 1;
    parts.push({ digits, unit, factor: sign * (scales[scale.toLowerCase()] ?? 1) });
  }
  if (new Set(parts.map(({ unit }) => unit)).size > 1) return undefined;
  const mark = decimalMark(parts.map(({ digits }) => digits));
  const others = new RegExp(`[^\\d${mark}]`, "g");
  return parts.map(({ digits, factor }) => factor * Number(digits.replace(others, "").replace(",", ".")));
}

/** Reads "Jan 5, 2024", "5 March" and "Feb 2024" as numbers in the calendar's order. */
function readNamedDate(text: string): number | undefined {
  const [, before, name = "", after, year = 0, rest] =
    /^(?:[a-z]+, )?(?:(\d\d?) )?([a-z]{3,9})\.?(?: (\d\d?)\b)?(?:,? (\d{4}))?(, .*)?$/i.exec(text) ?? [];
  // With no day or year beside it, "Marketing" must not pass for March.
  const start = (before || after || year ? name.slice(0, 3) : name).toLowerCase();
  const month = monthNames.findIndex((full) => full.startsWith(start));
  if (!name || month < 0) return undefined;
  const time = rest ? Date.parse(`1 Jan 1970${rest} UTC`) : 0;
  return Date.UTC(Number(year) || 2000, month, Number(before ?? after ?? 1)) + time;
}

/** Reads "1/5/2024" and "05.01.2024". A first part past 12 shows that days come first. */
function readNumericDates(texts: string[]): number[] | undefined {
  const parts = texts.map(
    (text) => /^(\d\d?)[./-](\d\d?)[./-](\d{4})$/.exec(text)?.slice(1).map(Number) ?? [],
  );
  if (parts.some((part) => part.length === 0)) return undefined;
  const past12 = (at: number) => parts.some((part) => (part[at] ?? 0) > 12);
  const usual = new Date(2000, 11, 31).toLocaleDateString(currentLocale()).startsWith("31");
  const dayFirst = past12(0) || (!past12(1) && usual);
  return parts.map(([a = 0, b = 0, year = 0]) => year * 10_000 + (dayFirst ? b * 100 + a : a * 100 + b));
}

function readAll(texts: string[], read: (text: string) => number | undefined): number[] | undefined {
  const numbers: number[] = [];
  return texts.every((text) => Number.isFinite(numbers[numbers.push(read(text) ?? Number.NaN) - 1]))
    ? numbers
    : undefined;
}

export function isBlank(cell: unknown): boolean {
  return typeof cell === "string"
    ? blank.test(cell)
    : cell === null || cell === undefined || Number.isNaN(cell);
}

/** Comparing text is slow, so each distinct cell is ranked once. */
function ranksOf(cells: unknown[]): Map<unknown, number> {
  const distinct = [...new Set(cells)].filter((cell) => !isBlank(cell));
  if (!distinct.some((cell) => typeof cell === "string"))
    return new Map(distinct.map((cell) => [cell, Number(cell)]));
  const texts = distinct.map(String);
  const meanings =
    readAll(texts, (text) => parseDate(text)?.time) ??
    readAll(texts, readNamedDate) ??
    readNumericDates(texts) ??
    readQuantities(texts);
  // The collator also parts integers too long for a number to tell apart.
  const { compare } = new Intl.Collator(currentLocale(), { numeric: true });
  const order = distinct.map((cell, at) => ({ cell, text: texts[at] ?? "", meaning: meanings?.[at] ?? 0 }));
  order.sort((a, b) => a.meaning - b.meaning || compare(a.text, b.text) * (a.meaning < 0 ? -1 : 1));
  return new Map(order.map(({ cell }, rank) => [cell, rank]));
}

/** The positions of a column's cells, in order, with empty ones last either way. */
export function sortedPositions(cells: unknown[], descending: boolean): number[] {
  const known = ranksOf(cells);
  const ranks = cells.map((cell) => (known.get(cell) ?? Number.NaN) * (descending ? -1 : 1));
  const rankAt = (at: number) => (Number.isNaN(ranks[at]) ? Number.MAX_VALUE : (ranks[at] ?? 0));
  return [...cells.keys()].sort((a, b) => rankAt(a) - rankAt(b));
}
