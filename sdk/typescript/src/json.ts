// JSON with exact integers: a bigint is sent as a number, and an integer that a number would round comes
// back as a bigint. Node 20 shows neither reviver nor replacer the source text, so such integers cross
// JSON.parse and JSON.stringify as strings, under a mark that no data can guess.

export function parse(text: string): unknown {
  if (!/(?<![\d.])\d{16}/.test(text)) return JSON.parse(text);
  const mark = crypto.randomUUID();
  let inString = false;
  const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    const rounds = !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return rounds ? `"${mark}${token}"` : token;
  });
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

export function stringify(data: unknown): string {
  let mark: string | undefined;
  const text = JSON.stringify(data ?? null, function (key, value) {
    // Not value, which is a string where an application has given BigInt a toJSON.
    if (typeof this[key] === "bigint") {
      mark ??= crypto.randomUUID();
      return mark + this[key];
    }
    if (value instanceof Map) return Object.fromEntries(value);
    return value instanceof Set ? [...value] : value;
  });
  if (text === undefined) throw new TypeError(`a ${typeof data} can't travel as JSON`);
  return mark ? text.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1") : text;
}
