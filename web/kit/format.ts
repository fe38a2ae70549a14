/** Numbers and labels as people read them, in the report's locale. */
import { formatDate, parseDate } from "./dates";
import { currentLocale } from "./locale";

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

function optionsFor(value: number, { format, currency }: Formatting): Intl.NumberFormatOptions {
  if (typeof format === "object") return format;
  const size = Math.abs(value);
  switch (format ?? (currency ? "currency" : "number")) {
    case "currency": {
      const whole = size >= 10_000 || Number.isInteger(value);
      return { style: "currency", currency: currency ?? "USD", ...(whole && { maximumFractionDigits: 0 }) };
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

/** Formats any cell. With `digits`, a column of numbers lines up on its decimal point. */
export function formatValue(value: unknown, how: Formatting = {}, digits?: number): string {
  if (value === null || value === undefined || Number.isNaN(value)) return missing;
  if (typeof how.format === "function") return String(how.format(value as never));
  if (typeof value === "number") {
    const fixed = digits !== undefined && { minimumFractionDigits: digits, maximumFractionDigits: digits };
    return intl({
      ...optionsFor(value, how),
      ...(fixed && { maximumSignificantDigits: undefined, ...fixed }),
    }).format(value);
  }
  const date = parseDate(value);
  if (date) return date.precision === "month" ? String(value) : formatDate(date.time, date.precision);
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** The short form, for tight places. */
export function formatShort(value: number, how: Formatting = {}): string {
  const size = Math.abs(value);
  if (typeof how.format === "function" || size < 100) return formatValue(value, how);
  if (size < 10_000) return formatValue(Math.round(value), how);
  return formatCompact(value, how, 3);
}

function formatCompact(value: number, how: Formatting, maximumSignificantDigits: number): string {
  const { style, currency, unit } = optionsFor(value, how);
  return intl({ style, currency, unit, notation: "compact", maximumSignificantDigits }).format(value);
}

/** Ticks are round, so they lose nothing in this form, and no two look the same. */
export function formatTick(value: number, how: Formatting = {}): string {
  return typeof how.format === "function" ? formatValue(value, how) : formatCompact(value, how, 8);
}

export const formatNumber = (value: unknown, format?: Format): string => formatValue(value, { format });
export const formatPercent = (fraction: unknown): string => formatValue(fraction, { format: "percent" });
export const formatCurrency = (value: unknown, currency = "USD"): string => formatValue(value, { currency });

/** Turns `unit_price` or `unitPrice` into "Unit price". */
export function humanize(field: string): string {
  const words = field.replace(
    /([a-z])([A-Z])(?=[a-z])/g,
    (_, a: string, b: string) => `${a} ${b.toLowerCase()}`,
  );
  const spaced = words
    .replaceAll("_", " ")
    .trim()
    .replace(/\bid\b/, "ID");
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

/** Years and identifiers are numbers that take no thousands separator. */
export function isLabelField(field: string): boolean {
  return /(^| )(year|id|zip|code|no)$/i.test(humanize(field));
}

export function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, Math.max(1, length - 1)).trimEnd()}…` : text;
}

export function toNumber(value: unknown): number | null {
  const number = typeof value === "string" && value.trim() !== "" ? Number(value) : value;
  if (typeof number === "boolean") return Number(number);
  return typeof number === "number" && Number.isFinite(number) ? number : null;
}
