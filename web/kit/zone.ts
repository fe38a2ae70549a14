/**
 * The report's one time zone. A "wall time" is what a clock there shows, counted in
 * milliseconds as if it were UTC; an "instant" is a true time since the epoch.
 */

const day = 86_400_000;
const { DateTimeFormat } = Intl;

let zone = "UTC";
let offsetNames: Intl.DateTimeFormat | undefined;
const offsetsByDay = new Map<number, number>();

export function currentZone(): string {
  return zone;
}

export function setZone(timeZone: string): void {
  zone = timeZone;
  offsetNames =
    timeZone === "UTC" ? undefined : new DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  offsetsByDay.clear();
}

/** Reads `-05:00`, `+0530` or `+02` at the end of a text. With none, the offset is 0. */
export function parseOffset(text: string): number {
  const [, sign, hours, minutes = 0, seconds = 0] = /([+-])(\d\d):?(\d\d)?(?::(\d\d))?$/.exec(text) ?? [];
  return sign ? Number(`${sign}1000`) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) : 0;
}

function lookUp(instant: number): number {
  return parseOffset(offsetNames?.format(instant) ?? "");
}

function offsetOfDay(number: number): number {
  const offset = offsetsByDay.get(number) ?? lookUp(number * day);
  offsetsByDay.set(number, offset);
  return offset;
}

/** Asking Intl is slow, so it is asked for each instant only on a day when the clocks change. */
export function offsetAt(instant: number): number {
  if (!offsetNames || !(Math.abs(instant) < 8e15)) return 0;
  const number = Math.floor(instant / day);
  const offset = offsetOfDay(number);
  return offset === offsetOfDay(number + 1) ? offset : lookUp(instant);
}

export function toWall(instant: number): number {
  return instant + offsetAt(instant);
}

/** As in JavaScript, a time that the clocks skip or repeat takes the offset from before the change. */
export function toInstant(wall: number): number {
  const [before, after] = [offsetAt(wall - day), offsetAt(wall + day)];
  const changed = offsetAt(wall - before) !== before && offsetAt(wall - after) === after;
  return wall - (changed ? after : before);
}

/** As in `+05:30`. */
export function offsetText(offset: number): string {
  const minutes = Math.round(Math.abs(offset) / 60_000);
  const pair = (number: number) => String(Math.floor(number)).padStart(2, "0");
  return `${offset < 0 ? "-" : "+"}${pair(minutes / 60)}:${pair(minutes % 60)}`;
}
