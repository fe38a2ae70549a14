/** The words that the kit's options take, in any case. Verification refuses any other. */

export type Aggregate = "sum" | "mean" | "median" | "count" | "min" | "max";
export type Direction = "asc" | "desc" | "none";
export type FormatName = "number" | "integer" | "compact" | "percent" | "currency" | "text" | "date";

export interface Words<Meaning extends string> {
  /** Those that the guide teaches. */
  names: Meaning[];
  read: (given: unknown) => Meaning | undefined;
}

function words<Meaning extends string>(names: Meaning[], synonyms: Record<string, Meaning>): Words<Meaning> {
  const meanings = new Map([...names.map((name) => [name, name] as const), ...Object.entries(synonyms)]);
  return { names, read: (given) => meanings.get(String(given).toLowerCase()) };
}

export const aggregates = words<Aggregate>(["sum", "mean", "median", "count", "min", "max"], {
  avg: "mean",
  average: "mean",
  minimum: "min",
  maximum: "max",
});

export const directions = words<Direction>(["asc", "desc", "none"], {
  ascending: "asc",
  descending: "desc",
  true: "desc",
  false: "none",
});

export const formatNames = words<FormatName>(
  ["number", "integer", "compact", "percent", "currency", "text", "date"],
  { decimal: "number", string: "text" },
);
