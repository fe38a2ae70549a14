/** Only the shell can download, and only CSV that it wrote itself, so no report can hand out a formula. */

const formulaStart = /^[\s\p{C}]*[=+\-@＝＋－＠]|^[\t\r\n]/u;
/** A spreadsheet that splits on semicolons or tabs ignores our quotes. */
const formulaWithin = /([;\t\r\n][ "]*)(?=[=+\-@])/g;
const plainNumber = /^-?\d+(\.\d+)?$/;

function cell(value: unknown): string {
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = typeof value === "string" ? value : value === null ? "" : JSON.stringify(value);
  if (plainNumber.test(text)) return text;
  const inert = (formulaStart.test(text) ? "'" : "") + text.replace(formulaWithin, "$1'");
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** Marks and joiners are parts of letters in many scripts. Sixty letters fit a file's name in any. */
function fileName(title: string): string {
  const words = title.match(/(?:[\p{L}\p{M}\p{N}_-]|\u200c|\u200d)+/gu) ?? ["table"];
  return [...words.join(" ")].slice(0, 60).join("").trim();
}

export function downloadCSV(name: string, rows: unknown[][]): void {
  const text = rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  const link = document.createElement("a");
  // Without the byte order mark, Excel reads UTF-8 as its local code page.
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  link.download = `${fileName(name)}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}
