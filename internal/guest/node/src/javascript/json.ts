// JSON.parse rounds integers past 2^53, and Node 20 doesn't show a reviver the digits.

/** Parses JSON, giving a BigInt for each integer that a number can't hold exactly. */
export function parseExact(text: string): unknown {
  if (!/(?:^|[\s:,[-])\d{16}/.test(text)) return JSON.parse(text);
  const marker = `${Math.random()}${Math.random()}:`;
  const marked = markLargeIntegers(text, marker);
  if (marked.length === text.length) return JSON.parse(text);
  return JSON.parse(marked, (_key, value: unknown) =>
    typeof value === "string" && value.startsWith(marker) ? BigInt(value.slice(marker.length)) : value,
  );
}

function markLargeIntegers(text: string, marker: string): string {
  const tokens = /"|-?\d[\d.eE+-]*/g;
  let marked = "";
  let copied = 0;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [token] = match;
    if (token === '"') {
      tokens.lastIndex = endOfString(text, tokens.lastIndex);
    } else if (/^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token))) {
      marked += `${text.slice(copied, match.index)}"${marker}${token}"`;
      copied = tokens.lastIndex;
    }
  }
  return marked + text.slice(copied);
}

// A regular expression for a whole string would overflow its stack on a long one.
function endOfString(text: string, start: number): number {
  let position = start;
  while (position < text.length && text[position] !== '"') position += text[position] === "\\" ? 2 : 1;
  return position + 1;
}
