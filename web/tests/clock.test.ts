import assert from "node:assert/strict";
import { test } from "node:test";
import { installClock } from "../frame/clock";
import { installIntl } from "../frame/intl";
import { inZone } from "../kit/dates";

const zones = ["UTC", "America/Los_Angeles", "Europe/Berlin", "Asia/Kolkata", "Australia/Lord_Howe"];

/** What code may do with dates, around the times at which clocks change. */
function observe(): unknown[] {
  const dates = [
    ...["2024-03-10T02:30", "2024-11-03 01:30", "2024-10-27T02:30:00", "2024-02-01T03:00:00Z"].map(
      (text) => new Date(text),
    ),
    ...["2024-01-31T22:00:00-05:00", "Jan 5, 2024", "2024/02/01 10:00", "1/31/2024", "nonsense"].map(
      (text) => new Date(text),
    ),
    new Date(2024, 2, 31, 2, 30),
    new Date(2024, 12, 0),
    new Date(1_711_846_800_000),
    new Date(Date.parse(new Date(2024, 5, 1).toString())),
  ];
  return dates.map((date) => {
    const later = new Date(date);
    later.setMonth(later.getMonth() + 5, 1);
    later.setHours(0, 0, 0, 0);
    const fields = [
      date.getFullYear(),
      date.getMonth(),
      date.getDate(),
      date.getDay(),
      date.getHours(),
      date.getMinutes(),
    ];
    const texts = [
      date.toDateString(),
      date.toLocaleString("en-GB"),
      date.toJSON(),
      `${date}`.replace(/ \(.*/, ""),
    ];
    const formatted = Number.isNaN(+date) || Intl.DateTimeFormat("de", { timeStyle: "short" }).format(date);
    return [+date, +later, date.getTimezoneOffset(), date instanceof Date, fields, texts, formatted];
  });
}

const truths = zones.map((zone) => {
  process.env.TZ = zone;
  return observe();
});

test("dates are as on a computer in the report's zone", () => {
  process.env.TZ = "Pacific/Auckland";
  installIntl();
  for (const [at, zone] of zones.entries()) {
    installClock(zone);
    assert.deepEqual(observe(), truths[at], zone);
  }
});

test("a day with no time is that day in every zone", () => {
  for (const zone of zones) {
    installClock(zone);
    const day = new Date("2024-02-01");
    const seen = [day.getMonth(), day.getUTCMonth(), day.toISOString(), +day === +new Date(2024, 1, 1)];
    assert.deepEqual(seen, [1, 1, "2024-02-01T00:00:00.000Z", true], zone);
    assert.equal(day.toLocaleDateString("en-US", { timeZone: "UTC" }), "2/1/2024");
  }
});

test("a frame's times are written in the report's zone", () => {
  installClock("America/New_York");
  assert.equal(inZone("2024-02-01T03:00:00.250000+00:00"), "2024-01-31T22:00:00.250000-05:00");
  assert.equal(inZone("2024-02-01T03:00:00"), "2024-02-01T03:00:00");
});
