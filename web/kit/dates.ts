/** Frames carry dates as ISO 8601 text. All arithmetic here is on wall times in the report's zone. */
import { currentLocale } from "./settings";
import { offsetAt, offsetText, parseOffset, toWall } from "./zone";

export type Precision = "year" | "month" | "day" | "minute";

export interface Moment {
  time: number;
  precision: Precision;
}

const hour = 3_600_000;
const day = 24 * hour;
const iso = /^\d{4}-(?:0[1-9]|1[0-2])(?:-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?)?$/;

/** It runs for every row, so it reads the digits where they are. */
function timeOf(text: string): number {
  const pair = (at: number) => (text.charCodeAt(at) - 48) * 10 + text.charCodeAt(at + 1) - 48;
  const seconds = text[16] === ":" ? Number.parseFloat(text.slice(17)) : 0;
  return (
    Date.UTC(pair(0) * 100 + pair(2), pair(5) - 1, pair(8) || 1, pair(11) || 0, pair(14) || 0) +
    seconds * 1000
  );
}

const zoned = /:\d\d(?:\.\d+)?(Z|[+-]\d\d:?\d\d)$/;

/** The true time of a text that names its offset. */
function instantOf(text: string): number | undefined {
  const offset = text.length > 16 ? zoned.exec(text)?.[1] : undefined;
  return offset === undefined ? undefined : timeOf(text) - parseOffset(offset);
}

/** Writes a time that names its offset as the report's zone has it, so that its first ten letters are the day there. */
export function inZone(text: string): string {
  const instant = iso.test(text) ? instantOf(text) : undefined;
  if (instant === undefined || offsetAt(instant) === parseOffset(text)) return text;
  const fraction = /\.\d+/.exec(text)?.[0] ?? "";
  return new Date(toWall(instant)).toISOString().slice(0, 19) + fraction + offsetText(offsetAt(instant));
}

export function wallText(date: Date): string {
  const time = toWall(date.getTime());
  return Number.isNaN(time) ? "" : new Date(time).toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, "");
}

export function parseDate(value: unknown): Moment | undefined {
  let time = Number.NaN;
  if (value instanceof Date) time = toWall(value.getTime());
  else if (typeof value === "string" && iso.test(value)) {
    const instant = instantOf(value);
    time = instant === undefined ? timeOf(value) : toWall(instant);
  }
  if (Number.isNaN(time)) return undefined;
  if (typeof value === "string" && value.length === "2024-01".length) return { time, precision: "month" };
  return { time, precision: time % day === 0 ? "day" : "minute" };
}

/** The coarsest unit that still tells the times apart. */
export function precisionOf(times: number[]): Precision {
  if (times.some((time) => time % day !== 0)) return "minute";
  if (times.some((time) => new Date(time).getUTCDate() !== 1)) return "day";
  return times.length > 1 && times.every((time) => new Date(time).getUTCMonth() === 0) ? "year" : "month";
}

const styles = {
  year: { year: "numeric" },
  month: { year: "numeric", month: "short" },
  day: { year: "numeric", month: "short", day: "numeric" },
  minute: { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit" },
  monthOfYear: { month: "short" },
  dayOfYear: { month: "short", day: "numeric" },
  timeOfDay: { hour: "numeric", minute: "2-digit" },
  timeOfYear: { month: "short", day: "numeric", hour: "numeric" },
} satisfies Record<string, Intl.DateTimeFormatOptions>;

type Style = keyof typeof styles;

const formatters = new Map<string, Intl.DateTimeFormat>();

export function formatDate(time: number, style: Style): string {
  const key = `${currentLocale()} ${style}`;
  const formatter =
    formatters.get(key) ?? new Intl.DateTimeFormat(currentLocale(), { ...styles[style], timeZone: "UTC" });
  formatters.set(key, formatter);
  return formatter.format(time);
}

/** Labels for the ticks of an axis, without the parts that all of them share. */
export function tickFormat(ticks: number[]): (time: number) => string {
  const [first = 0, last = 0] = [ticks[0], ticks.at(-1)];
  const oneYear = new Date(first).getUTCFullYear() === new Date(last).getUTCFullYear();
  const shorter: Record<Precision, Style> = {
    year: "year",
    month: oneYear ? "monthOfYear" : "month",
    day: last - first < 365 * day ? "dayOfYear" : "day",
    minute: last - first <= day ? "timeOfDay" : "timeOfYear",
  };
  const style = shorter[precisionOf(ticks)];
  return (time) => formatDate(time, style);
}

/** Round times between two: starts of years, months, days or hours. */
export function calendarTicks(from: number, to: number): number[] {
  const start = new Date(from);
  const span = to - from;
  const unit = span > 3 * day ? day : span > 3 * hour ? hour : 300_000;
  let nth = (n: number) => (Math.floor(from / unit) + n) * unit;
  if (span > 100 * day) nth = (n) => Date.UTC(start.getUTCFullYear(), start.getUTCMonth() + n);
  if (span > 1500 * day) nth = (n) => Date.UTC(start.getUTCFullYear() + n);
  const ticks = [];
  for (let n = 0; nth(n) <= to; n++) if (nth(n) >= from) ticks.push(nth(n));
  return ticks;
}
