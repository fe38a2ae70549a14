/** Numbers and labels as people read them, in the report's locale. */
import { formatDate, parseDate } from "./dates";
import { formatNames } from "./options";
import { currentLocale } from "./settings";

export type Row = Record<string, unknown>;

/** A named format, Intl options, or the report's own function. */
export type Format = string | Intl.NumberFormatOptions | ((value: never, row?: Row) => unknown);

export interface Formatting {
  format?: Format | undefined;
  currency?: string | undefined;
}

export const missing = "–";

const formatters = new Map<string, Intl.NumberFormat>();

/** Making a formatter costs a thousand times as much as using one. */
function intl(options: Intl.NumberFormatOptions): Intl.NumberFormat {
  const key = currentLocale() + JSON.stringify(options);
  const formatter = formatters.get(key) ?? new Intl.NumberFormat(currentLocale(), options);
  formatters.set(key, formatter);
  return formatter;
}

export function formatNameOf({ format, currency }: Formatting) {
  return format ? formatNames.read(format) : currency ? "currency" : "number";
}

/** A frame holds an integer past 2^53 as text, since a number would lose its last digits. */
export function isLongInteger(value: unknown): value is string {
  return typeof value === "string" && /^-?[1-9]\d{15,}$/.test(value);
}

/**
 * Takes what `0.1 + 0.2 - 0.3` leaves for the zero that it stands for. Such a remainder has only a
 * few binary digits, which tells it from a value that really is small.
 */
export function withoutNoise(value: number): number {
  return Math.abs(value) < 1e-7 && Math.fround(value) === value ? 0 : value;
}

function namedOptions(size: number, how: Formatting): Intl.NumberFormatOptions {
  switch (formatNameOf(how)) {
    case "currency": {
      const whole = size >= 10_000 || Number.isInteger(size);
      const currency = how.currency ?? "USD";
      return { style: "currency", currency, maximumFractionDigits: whole ? 0 : undefined };
    }
    case "percent":
      return { style: "percent", maximumFractionDigits: 1 };
    case "integer":
      return { maximumFractionDigits: 0 };
    case "compact":
      return { notation: "compact", maximumFractionDigits: 1 };
    default:
      return size < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  }
}

export function optionsFor(value: number, how: Formatting, digits?: number): Intl.NumberFormatOptions {
  if (how.format && typeof how.format === "object") return how.format;
  const size = Math.abs(value);
  const options = namedOptions(size, how);
  if (digits !== undefined) {
    options.minimumFractionDigits = options.maximumFractionDigits = digits;
    options.maximumSignificantDigits = undefined;
  }
  if (size === 0 || formatNameOf(how) === "integer") return options;
  // What isn't zero must not read as zero.
  const { style, currency, maximumFractionDigits: places = 2, maximumSignificantDigits } = options;
  const shown = style === "percent" ? size * 100 : size;
  if (shown < 1e-6) return { style, currency, notation: "scientific", maximumSignificantDigits: 3 };
  const vanishes = !maximumSignificantDigits && shown < 0.5 * 10 ** -places;
  return vanishes ? { style, currency, maximumSignificantDigits: 2 } : options;
}

/** Formats any cell. With `digits`, a column of numbers lines up on its decimal point. */
export function formatValue(value: unknown, how: Formatting = {}, digits?: number): string {
  if (value === null || value === undefined || Number.isNaN(value)) return missing;
  if (typeof how.format === "function") return String(how.format(value as never));
  const name = formatNameOf(how);
  if (name === "text" && typeof value !== "object") return String(value);
  const asked = name !== "date" && Boolean(how.format || how.currency);
  if (typeof value === "bigint" || (asked && isLongInteger(value)))
    return intl(optionsFor(Number(value), how)).format(BigInt(value));
  const number = asked && typeof value === "string" ? (toNumber(value) ?? value) : value;
  if (typeof number === "number") {
    if (name === "date") return String(number);
    if (!Number.isFinite(number)) return missing;
    const clean = withoutNoise(number);
    return intl(optionsFor(clean, how, digits)).format(clean);
  }
  const date = parseDate(value);
  if (date) return date.precision === "month" ? String(value) : formatDate(date.time, date.precision);
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function keepsItsForm(value: number, how: Formatting): boolean {
  return typeof how.format === "function" || formatNameOf(how) === "text" || Math.abs(value) < 1e-6;
}

/** The short form, for tight places. */
export function formatShort(value: number, how: Formatting = {}): string {
  const size = Math.abs(value);
  if (keepsItsForm(value, how) || size < 100) return formatValue(value, how);
  if (size >= 10_000) return formatCompact(value, how, 3);
  // These would write zeros in place of the decimals, as in $123.00 for 123.45.
  const needsDecimals = typeof how.format === "object" || formatNameOf(how) === "percent";
  return formatValue(needsDecimals ? value : Math.round(value), how);
}

function formatCompact(value: number, how: Formatting, maximumSignificantDigits: number): string {
  const { style, currency, unit } = optionsFor(value, how);
  return intl({ style, currency, unit, notation: "compact", maximumSignificantDigits }).format(value);
}

/** Ticks are round, so they lose nothing in this form, and no two look the same. */
export function formatTick(value: number, how: Formatting = {}): string {
  return keepsItsForm(value, how) ? formatValue(value, how) : formatCompact(value, how, 8);
}

/** Given as a callback, a formatter is also passed an index, or a series' name and more. Those are no settings. */
export function settingAmong(given: unknown[]): unknown {
  return given.length > 1 || typeof given[0] === "number" ? undefined : given[0];
}

export const formatNumber = (value: unknown, ...given: unknown[]): string =>
  formatValue(value, { format: (settingAmong(given) as Format | undefined) ?? "number" });
export const formatPercent = (fraction: unknown): string => formatValue(fraction, { format: "percent" });
export function formatCurrency(value: unknown, ...given: unknown[]): string {
  const currency = settingAmong(given) as string | undefined;
  return formatValue(value, { currency: currency === undefined ? "USD" : currency });
}

/** The formatters that would take a table's row for their setting. */
export const takesSetting = new WeakSet<object>([formatNumber, formatCurrency]);

/** Turns `unit_price` or `unitPrice` into "Unit price". */
export function humanize(field: string): string {
  const words = field.replace(
    /([a-z])([A-Z])(?=[a-z])/g,
    (_, a: string, b: string) => `${a} ${b.toLowerCase()}`,
  );
  const spaced = words
    .replaceAll("_", " ")
    .trim()
    .replace(/\bid\b|(?<=[a-z])ID$/, (id) => (id === "id" ? "ID" : " ID"));
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

export function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, Math.max(1, length - 1)).trimEnd()}…` : text;
}

export function toNumber(value: unknown): number | null {
  const number = typeof value === "string" && value.trim() !== "" ? Number(value) : value;
  if (typeof number === "boolean" || typeof number === "bigint") return Number(number);
  return typeof number === "number" && Number.isFinite(number) ? number : null;
}
