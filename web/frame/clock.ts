/**
 * Makes Date behave as it would on a computer in the report's time zone, wherever the reader is.
 *
 * It departs from JavaScript in one way. There, "2024-02-01" is midnight in UTC, which is still January in
 * America. Here it is the first of February in every zone, whether the code asks by local or by UTC methods.
 */
import { currentZone, offsetAt, offsetText, setZone, toInstant, toWall } from "../kit/zone";

type Method = (this: Date, ...rest: unknown[]) => number;

const NativeDate = Date;
const methods = NativeDate.prototype as unknown as Record<string, Method>;
const natives = Object.getOwnPropertyDescriptors(methods);
const { getTime, setTime, toISOString, toUTCString } = NativeDate.prototype;

const dayOnly = /^\d{4}(-\d\d(-\d\d)?)?$/;
const isoTime = /^\d{4}-\d\d-\d\dT/;
const namesItsZone = /\d:\d\d.*(Z|[+-]\d\d(:?\d\d)?)\s*$|\b(GMT|UTC?|[ECMP][SD]T)\b/i;

/** Dates that were made from a day with no time. */
const calendarDays = new WeakSet<Date>();

/** A date whose UTC fields are what the report's clocks show. */
function onTheWall(date: Date): Date {
  return new NativeDate(toWall(getTime.call(date)));
}

/** The date to read UTC fields from. */
export function forUTC(date: Date): Date {
  return calendarDays.has(date) ? onTheWall(date) : date;
}

function parse(given: string): number {
  const text = String(given).trim();
  if (namesItsZone.test(text)) return NativeDate.parse(text);
  const suffix = dayOnly.test(text) ? "" : isoTime.test(text) ? "Z" : " UTC";
  return toInstant(NativeDate.parse(text + suffix));
}

function construct(given: unknown[]): Date {
  const [first] = given;
  if (given.length === 0) return new NativeDate(NativeDate.now());
  if (given.length > 1) return new NativeDate(toInstant(NativeDate.UTC(...(given as [number]))));
  const date = new NativeDate(typeof first === "string" ? parse(first) : (first as number));
  const isDay = typeof first === "string" ? dayOnly.test(first) : calendarDays.has(first as Date);
  if (isDay && currentZone() !== "UTC") calendarDays.add(date);
  return date;
}

function replaceField(field: string): void {
  const [get, set] = [natives[`getUTC${field}`]?.value, natives[`setUTC${field}`]?.value];
  if (!get) return;
  methods[`get${field}`] = function () {
    return get.call(onTheWall(this));
  };
  methods[`getUTC${field}`] = function () {
    return get.call(forUTC(this));
  };
  if (!set) return;
  const setOnTheWall: Method = function (...values) {
    return setTime.call(this, toInstant(set.apply(onTheWall(this), values)));
  };
  methods[`set${field}`] = setOnTheWall;
  methods[`setUTC${field}`] = function (...values) {
    return (calendarDays.has(this) ? setOnTheWall : set).apply(this, values);
  };
}

function describe(date: Date, part: "day" | "time" | "both"): string {
  if (Number.isNaN(getTime.call(date))) return "Invalid Date";
  const [weekday, day, month, year, clock] = toUTCString.call(onTheWall(date)).split(/,? /);
  const offset = offsetText(offsetAt(getTime.call(date))).replace(":", "");
  const parts = { day: `${weekday} ${month} ${day} ${year}`, time: `${clock} GMT${offset}` };
  return part === "both" ? `${parts.day} ${parts.time}` : parts[part];
}

// A proxy would be shorter, but would slow each `instanceof Date`, and charts ask that of every cell.
function ZonedDate(...given: unknown[]) {
  return new.target
    ? Object.setPrototypeOf(construct(given), new.target.prototype)
    : describe(construct([]), "both");
}

export function installClock(timeZone: string): void {
  setZone(timeZone);
  "FullYear Month Date Day Hours Minutes Seconds Milliseconds".split(" ").forEach(replaceField);
  Object.assign(methods, {
    getTimezoneOffset(this: Date) {
      return (getTime.call(this) - toWall(getTime.call(this))) / 60_000;
    },
    toISOString(this: Date) {
      return toISOString.call(forUTC(this));
    },
    toUTCString(this: Date) {
      return toUTCString.call(forUTC(this));
    },
    toString(this: Date) {
      return describe(this, "both");
    },
    toDateString(this: Date) {
      return describe(this, "day");
    },
    toTimeString(this: Date) {
      return describe(this, "time");
    },
  });
  const { prototype, now, UTC } = NativeDate;
  Object.assign(prototype, { constructor: ZonedDate });
  Object.assign(globalThis, { Date: Object.assign(ZonedDate, { prototype, now, UTC, parse }) });
}
