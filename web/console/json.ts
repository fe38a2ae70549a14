/** JSON as it was written. JSON.parse rounds large integers, and moves keys that look like integers. */

/** A number, true, false or null. */
export class Literal {
  constructor(readonly text: string) {}
}

export type Value = string | Literal | Value[] | Map<string, Value>;

/** Takes only valid JSON, in which commas and colons say nothing that the order doesn't. */
export function parse(json: string): Value {
  const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}]+/g;
  const next = () => tokens.exec(json)?.[0];
  const read = (token = "null"): Value => {
    if (token === "[") {
      const items = [];
      for (let item = next(); item && item !== "]"; item = next()) items.push(read(item));
      return items;
    }
    if (token === "{") {
      const members = new Map<string, Value>();
      for (let key = next(); key && key !== "}"; key = next()) members.set(JSON.parse(key), read(next()));
      return members;
    }
    return token.startsWith('"') ? JSON.parse(token) : new Literal(token);
  };
  return read(next());
}

export function member(json: string, name: string): Value {
  return (parse(json) as Map<string, Value>).get(name) ?? new Literal("null");
}

const lineWidth = 80;

/** Writes a value on one line if that is short, and otherwise indented. */
export function format(value: Value, indent = ""): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (value instanceof Literal) return value.text;
  const inner = `${indent}  `;
  const [open, close, items] = Array.isArray(value)
    ? ["[", "]", value.map((item) => format(item, inner))]
    : ["{", "}", [...value].map(([key, item]) => `${JSON.stringify(key)}: ${format(item, inner)}`)];
  const line = items.join(", ");
  if (line.length <= lineWidth) return open + line + close;
  return `${open}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${close}`;
}
