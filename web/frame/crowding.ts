/** Models write `grid-cols-4` for a wide screen. Where text no longer fits its column, the row is given fewer. */

/** The nearest grid or row of tiles in which a text has too little room. */
function crowdedRow(text: Element): Element | undefined {
  const { left, right } = text.getBoundingClientRect();
  for (
    let cell = text, row = cell.parentElement;
    row && row.id !== "report";
    cell = row, row = cell.parentElement
  ) {
    const own = getComputedStyle(cell);
    if (own.overflowX !== "visible" || own.position === "absolute") return undefined;
    const box = cell.getBoundingClientRect();
    const { display, gridTemplateColumns, flexDirection, flexWrap, overflowX } = getComputedStyle(row);
    const spills = text.scrollWidth > text.clientWidth + 1 || left < box.left - 1 || right > box.right + 1;
    if (display === "grid" && gridTemplateColumns.includes(" ") && spills) return row;
    const isRow =
      display === "flex" && flexDirection === "row" && flexWrap === "nowrap" && overflowX === "visible";
    if (isRow && (spills ? cell.matches(".gb-kpi") : right > innerWidth || left < 0)) return row;
  }
  return undefined;
}

export function relieveCrowding(texts: Element[]): void {
  for (const marked of document.querySelectorAll("[data-columns]")) marked.removeAttribute("data-columns");
  const candidates = texts.filter((text) => !text.closest("svg, table, .recharts-wrapper"));
  for (const columns of ["2", "1"]) {
    const rows = new Set(candidates.map(crowdedRow));
    for (const row of rows) {
      row?.setAttribute("data-columns", getComputedStyle(row).display === "grid" ? columns : "wrap");
    }
  }
}
