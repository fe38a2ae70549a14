/** Gives a report's own formatting the report's time zone and locale, in place of the reader's. */
import { currentLocale } from "../kit/settings";
import { currentZone } from "../kit/zone";
import { forUTC } from "./clock";

type Options = Intl.DateTimeFormatOptions | undefined;
type Locales = Intl.LocalesArgument;

const { DateTimeFormat, NumberFormat } = Intl;
const { toLocaleString: formatNumber } = Number.prototype;
const dateMethods = (["toLocaleString", "toLocaleDateString", "toLocaleTimeString"] as const).map(
  (name) =>
    [name, Date.prototype[name] as (this: Date, locales: Locales, options: Options) => string] as const,
);

function localeOr(given: Locales): Locales {
  const unnamed = given === undefined || given === "default" || (Array.isArray(given) && given.length === 0);
  return unnamed ? currentLocale() : given;
}

function zoned(options: Options): Options {
  return { ...options, timeZone: options?.timeZone ?? currentZone() };
}

function asSeenWith<Given>(options: Options, date: Given): Given | Date {
  return date instanceof Date && options?.timeZone?.toUpperCase() === "UTC" ? forUTC(date) : date;
}

/** These can be called with or without `new`. */
function wrap<Class extends object>(
  original: Class,
  make: (locales: Locales, options: never) => object,
): Class {
  const create = ([locales, options]: unknown[]) => make(localeOr(locales as Locales), options as never);
  return new Proxy(original, {
    construct: (_, given) => create(given),
    apply: (_, __, given) => create(given),
  });
}

export function installIntl(): void {
  for (const [name, original] of dateMethods) {
    Date.prototype[name] = function (this: Date, locales?: Locales, options?: Options) {
      return original.call(asSeenWith(options, this), localeOr(locales), zoned(options));
    };
  }
  Number.prototype.toLocaleString = function (
    this: number,
    locales?: Locales,
    options?: Intl.NumberFormatOptions,
  ) {
    return formatNumber.call(this, localeOr(locales), options);
  };

  Intl.NumberFormat = wrap(NumberFormat, (locales, options) => new NumberFormat(locales, options));
  Intl.DateTimeFormat = wrap(DateTimeFormat, (locales, options: Options) => {
    const formatter = new DateTimeFormat(locales, zoned(options));
    const { format } = formatter;
    return Object.defineProperty(formatter, "format", {
      value: (date?: Date) => format(asSeenWith(options, date)),
    });
  });
}
