/** The text of every cell of a table, on whatever page, for searching, sorting and saving. */
import { type ReactNode, useLayoutEffect, useMemo, useState } from "react";
import { createPortal } from "react-dom";
import type { Column } from "./columns";
import type { Row } from "./format";

/** Undefined if the node holds a component, whose text only React can work out. */
function plainText(node: ReactNode): string | undefined {
  if (node === null || typeof node !== "object") return typeof node === "boolean" ? "" : String(node ?? "");
  if (Array.isArray(node)) {
    const parts = node.map(plainText);
    return parts.includes(undefined) ? undefined : parts.join("");
  }
  const { type, props } = node as { type?: unknown; props?: { children?: ReactNode } };
  return typeof type === "string" || typeof type === "symbol" ? plainText(props?.children) : undefined;
}

const tidy = (text: string) => text.replace(/\s+/g, " ").trim();

export type Texts = Map<Column, string[]>;

/** Each column's cells, as text where that is plain. */
const prepared = new WeakMap<Column, ReactNode[]>();

function cellsOf(column: Column, data: Row[]): ReactNode[] {
  const cells =
    prepared.get(column) ??
    data.map((row) => {
      const node = column.show(row);
      const text = plainText(node);
      return text === undefined ? node : tidy(text);
    });
  prepared.set(column, cells);
  return cells;
}

/**
 * Returns the texts of the wanted columns, and a node for the table to render. Cells that hold components
 * are drawn in that node, off the page, so their texts are undefined until the next commit.
 */
export function useTexts(wanted: Column[], data: Row[]): [Texts | undefined, ReactNode] {
  const [stage] = useState(() => document.createElement("div"));
  const [read, setRead] = useState<Texts>();
  const pending = useMemo(
    () => wanted.flatMap((column) => cellsOf(column, data).filter((cell) => typeof cell !== "string")),
    [wanted, data],
  );
  useLayoutEffect(() => {
    if (pending.length === 0) return;
    const drawn = [...stage.children].reverse();
    for (const column of wanted) {
      const text = (cell: ReactNode) =>
        typeof cell === "string" ? cell : tidy(drawn.pop()?.textContent ?? "");
      prepared.set(column, cellsOf(column, data).map(text));
    }
    setRead(new Map(wanted.map((column) => [column, cellsOf(column, data) as string[]])));
  }, [pending, wanted, data, stage]);

  const plain = useMemo(
    () => new Map(wanted.map((column) => [column, cellsOf(column, data) as string[]])),
    [wanted, data],
  );
  if (pending.length === 0) return [plain, null];
  if (read && wanted.every((column) => read.has(column))) return [read, null];
  // biome-ignore lint/suspicious/noArrayIndexKey: the cells are drawn once, and read in order.
  const cells = pending.map((cell, at) => <div key={at}>{cell}</div>);
  return [undefined, createPortal(cells, stage)];
}
