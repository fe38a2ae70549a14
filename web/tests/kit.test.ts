import assert from "node:assert/strict";
import { test } from "node:test";
import { meaningsOf, resolveColumns } from "../kit/columns";
import {
  type Formatting,
  formatCurrency,
  formatNumber,
  formatShort,
  formatTick,
  formatValue,
} from "../kit/format";
import { areIdentifiers } from "../kit/identifiers";
import { buildPlot, overall, ranked } from "../kit/series";
import { setLocale } from "../kit/settings";
import { sortedPositions } from "../kit/sorting";

setLocale("en-US");

test("small values don't read as zero, and noise does", () => {
  const cases: [unknown, Formatting, string][] = [
    [0.0004, { format: "percent" }, "0.04%"],
    [-0.00002, { format: "Percent" }, "-0.002%"],
    [0.004, { format: "currency" }, "$0.004"],
    [0.04, { format: "compact" }, "0.04"],
    [0.1 + 0.2 - 0.3, {}, "0"],
    [-(2 ** -51), { format: "currency" }, "$0"],
    [3.2e-12, {}, "3.2E-12"],
    ["1234.5", { currency: "EUR" }, "€1,234.50"],
    ["1790000000000000101", {}, "1790000000000000101"],
    ["1790000000000000101", { format: "integer" }, "1,790,000,000,000,000,101"],
  ];
  for (const [value, how, want] of cases) assert.equal(formatValue(value, how), want);
  assert.equal(formatValue(0.0004, { format: "percent" }, 1), "0.04%");
  assert.equal(formatTick(2024, { format: "text" }), "2024");
});

test("a short form shows no decimals that it has rounded away", () => {
  assert.equal(formatShort(123.45, { format: { style: "currency", currency: "USD" } }), "$123.45");
  assert.equal(formatShort(1234.56, { format: { minimumFractionDigits: 1 } }), "1,234.56");
  assert.equal(formatShort(123.456, { format: "percent" }), "12,345.6%");
  assert.equal(formatShort(123.45, { format: "currency" }), "$123");
});

test("a formatter takes no setting from what a callback is passed", () => {
  assert.deepEqual([5, 6].map(formatCurrency), ["$5", "$6"]);
  // As a Recharts tooltip and an axis call it.
  assert.equal(formatCurrency(5, "net", {}, 0, []), "$5");
  assert.equal(formatNumber(5, "percent", {}, 0, []), "5");
  assert.equal(formatCurrency(5, 1), "$5");
  assert.equal(formatCurrency(5, "EUR"), "€5");
  const row = { n: 5, unit: "kg", style: "slim" };
  const columns = resolveColumns(
    [row],
    [formatCurrency, formatNumber].map((render) => ({ field: "n", render })),
  );
  assert.deepEqual(
    columns.map(({ show }) => show(row)),
    ["$5", "5"],
  );
});

test("identifiers and years are told from quantities", () => {
  const identifiers: Record<string, number[]> = {
    order_number: [20240001],
    customerID: [4711, 98000],
    Bestellnummer: [4711, 98000],
    订单编号: [4711, 98000],
    yr: [2024],
    年份: [2024],
    vuosi: [2022, 2023, 2024],
    παραγγελία: [20240001, 20240002, 20240007],
    jour: [20240131, 20250201],
  };
  const quantities: Record<string, number[]> = {
    number_of_orders: [4711, 98000],
    "Revenue this year": [250850],
    Orders: [2024],
    salary: [91273, 84519, 77231],
    budget: [1000000, 1000000],
    paid: [1200, 15000],
  };
  for (const [name, values] of Object.entries(identifiers)) assert.ok(areIdentifiers(name, values), name);
  for (const [name, values] of Object.entries(quantities)) assert.ok(!areIdentifiers(name, values), name);
});

test("text is sorted by what it means", () => {
  const ascending = [
    ["-$1,200", "($950)", "$900", "$15,000", "$1.2M", "–"],
    ["900,5 €", "1.200,00 €", "15.000,00 €"],
    ["-3.5%", "0.25%", "0.3%", "12%"],
    ["1 day", "9 days", "1,000 days"],
    ["Dec 5, 2023", "Jan 5, 2024", "Jan 15, 2024", "Feb 1, 2024"],
    ["31.12.2023", "05.01.2024", "01.02.2024"],
    ["January", "Feb", "Sept", "December"],
    ["Decor", "Junior", "Marketing"],
    ["Box 10", "Item 2", "Item 10"],
    ["SKU-9", "SKU-10"],
    ["1.2.3", "1.10.0"],
    [5, "1790000000000000101", "1790000000000000102", null],
  ];
  for (const want of ascending) {
    const cells: unknown[] = want.toReversed();
    assert.deepEqual(
      sortedPositions(cells, false).map((at) => cells[at]),
      want,
    );
  }
  assert.deepEqual(sortedPositions([null, 1, 2], true), [2, 1, 0]);
});

test("a drawn column saves its values only if its text restates them", () => {
  const saved = (render: (value: number) => string) => {
    const data = [{ n: 0.3 }, { n: 1710 }];
    const [column] = resolveColumns(data, ["n"]);
    return (
      column &&
      meaningsOf(
        column,
        data.map(({ n }) => render(n)),
      ).saved
    );
  };
  assert.deepEqual(
    saved((n) => `$${n.toLocaleString("en")}`),
    [0.3, 1710],
  );
  assert.deepEqual(
    saved((n) => (n / 100).toFixed(3)),
    ["0.003", "17.100"],
  );
  assert.deepEqual(
    saved((n) => (n > 1 ? "high" : "low")),
    ["low", "high"],
  );
});

test("rows are combined from the rows themselves", () => {
  const data = [1, 2, 9].map((y) => ({ x: "a", y })).concat({ x: "b", y: 8 }, { x: "c", y: 5 });
  const plot = (aggregate: string) => buildPlot({ data, xField: "x", yField: "y", aggregate });
  assert.deepEqual(plot("Median").points[0]?.values, [2]);
  assert.deepEqual(plot("MAX").points[0]?.values, [9]);
  const means = plot("average");
  assert.equal(overall(means.points, means), 5);
  assert.deepEqual(ranked(means, "asc").map(means.label), ["a", "c", "b"]);
  assert.deepEqual(means.notes, ["Mean over 5 rows"]);
});

test("the largest series are kept, and a stack stays whole", () => {
  const data = Array.from({ length: 25 }, (_, n) => ({ x: "a", group: `g${n + 1}`, y: n + 1 }));
  const props = { data, xField: "x", yField: "y", seriesField: "group" };
  const { series, notes } = buildPlot(props);
  assert.deepEqual(
    [series[0]?.label, series.at(-1)?.label, notes],
    ["g6", "g25", ["Largest 20 of 25 series"]],
  );
  assert.equal(buildPlot({ ...props, stacked: true }).points[0]?.values.at(-1), 15);
});

test("long integers are not merged", () => {
  const data = [7, "1790000000000000101", "1790000000000000102"].map((id) => ({ id, y: 1 }));
  const plot = buildPlot({ data, xField: "id", yField: "y" });
  assert.deepEqual(
    plot.points.map(plot.label),
    data.map(({ id }) => String(id)),
  );
});
