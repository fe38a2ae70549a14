import { useDeferredValue, useEffect, useMemo, useState } from "react";
import { tellShell } from "../frame/messages";
import { type Column, type ColumnOption, isDrawn, meaningsOf, resolveColumns } from "./columns";
import { wallText } from "./dates";
import { formatValue, type Row } from "./format";
import { directions } from "./options";
import { Panel, type PanelProps } from "./panel";
import { useDerived, usePaper } from "./settings";
import { sortedPositions } from "./sorting";
import { type Texts, useTexts } from "./texts";

export interface TableProps extends PanelProps {
  data?: Row[] | null;
  columns?: (string | ColumnOption)[];
  pageSize?: number;
  sortBy?: string;
  sortOrder?: string;
  /** By default, a table of more than one page can be searched. */
  searchable?: boolean;
  downloadable?: boolean;
}

interface Order {
  /** The column's position, since two may have one field, or none. Text is a field that has no column. */
  by: number | string;
  descending: boolean;
}

/** About fifty pages. */
const maxPrintedRows = 2000;

function columnsOf({ data, columns }: { data: Row[]; columns: TableProps["columns"] }): Column[] {
  return resolveColumns(data, columns);
}

function inOrder(
  data: Row[],
  columns: Column[],
  order: Order | undefined,
  texts: Texts | undefined,
): number[] {
  if (!order) return [...data.keys()];
  const column = columns[order.by as number];
  const shown = column && isDrawn(column) && texts?.get(column);
  const cells = shown
    ? meaningsOf(column, shown).order
    : (column?.values ?? data.map((row) => row[order.by]));
  return sortedPositions(cells, order.descending);
}

/** A row is found by what it shows, and by the values behind that. */
function matching(positions: number[], query: string, texts: Texts | undefined): number[] {
  const wanted = query.replace(/\s+/g, " ").trim().toLowerCase();
  if (!wanted || !texts) return positions;
  const has = (cell: unknown) =>
    typeof cell !== "object" &&
    String(cell ?? "")
      .toLowerCase()
      .includes(wanted);
  const columns = [...texts];
  return positions.filter((at) => columns.some(([{ values }, shown]) => has(shown[at]) || has(values[at])));
}

function download(name: string, columns: Column[], positions: number[], texts: Texts): void {
  const saved = columns.map((column) =>
    isDrawn(column) ? meaningsOf(column, texts.get(column) ?? []).saved : column.values,
  );
  const cell = (value: unknown) =>
    value instanceof Date ? wallText(value) : typeof value === "bigint" ? String(value) : value;
  const rows = positions.map((at) => saved.map((cells) => cell(cells[at])));
  const labels = columns.map(({ label, field }) => (typeof label === "string" ? label : field));
  tellShell({ type: "download", name, rows: JSON.stringify([labels, ...rows]) });
}

function Pager({
  page,
  size,
  total,
  go,
}: {
  page: number;
  size: number;
  total: number;
  go: (page: number) => void;
}) {
  const last = Math.min(total, (page + 1) * size);
  return (
    <nav className="gb-actions gb-pager" aria-label="Pages">
      <span>
        <bdi>{`${formatValue(page * size + 1)}–${formatValue(last)} of ${formatValue(total)}`}</bdi>
      </span>
      <button type="button" aria-label="Previous page" disabled={page === 0} onClick={() => go(page - 1)}>
        Previous
      </button>
      <button type="button" aria-label="Next page" disabled={last === total} onClick={() => go(page + 1)}>
        Next
      </button>
    </nav>
  );
}

export function DataTable(props: TableProps) {
  const { sortBy, title, downloadable = true } = props;
  const source = useMemo(
    () => ({ data: props.data ?? [], columns: props.columns }),
    [props.data, props.columns],
  );
  const { data } = source;
  const columns = useDerived(columnsOf, source);
  const paper = usePaper();
  const [chosen, choose] = useState<Order>();
  const [wantedPage, setPage] = useState(0);
  const [typed, setTyped] = useState("");
  const [saving, setSaving] = useState(false);
  const query = useDeferredValue(typed).trim();

  const descending = directions.read(props.sortOrder) !== "asc";
  const order = useMemo(() => {
    const at = columns.findIndex(({ field }) => field === sortBy);
    return chosen ?? (sortBy ? { by: at < 0 ? sortBy : at, descending } : undefined);
  }, [chosen, columns, sortBy, descending]);
  const searching = query !== "";
  const wanted = useMemo(
    () => columns.filter((column, at) => searching || ((saving || at === order?.by) && isDrawn(column))),
    [columns, searching, saving, order],
  );
  const [texts, stage] = useTexts(wanted, data);
  const sorted = useMemo(() => inOrder(data, columns, order, texts), [data, columns, order, texts]);
  const found = useMemo(() => matching(sorted, query, texts), [sorted, query, texts]);
  useEffect(() => {
    if (!saving || !texts) return;
    download(typeof title === "string" ? title : "table", columns, found, texts);
    setSaving(false);
  }, [saving, texts, title, columns, found]);

  const pageSize = paper ? maxPrintedRows : Math.max(1, Number(props.pageSize ?? 10));
  const page = paper ? 0 : Math.max(0, Math.min(wantedPage, Math.ceil(found.length / pageSize) - 1));
  const notes = [];
  if (paper && searching) notes.push(`Only the rows that match “${query}”`);
  if (paper && found.length > pageSize)
    notes.push(`The first ${formatValue(pageSize)} of ${formatValue(found.length)} rows are printed`);

  const sort = (by: number) => {
    choose({ by, descending: order?.by === by && !order.descending });
    setPage(0);
  };
  const actions = data.length > 0 && !paper && (
    <div className="gb-actions">
      {(props.searchable ?? data.length > pageSize) && (
        <input
          type="search"
          placeholder="Search"
          aria-label="Search"
          value={typed}
          onChange={(event) => {
            setTyped(event.target.value);
            setPage(0);
          }}
        />
      )}
      {downloadable && (
        <button type="button" aria-label="Download CSV" onClick={() => setSaving(true)}>
          ↓ CSV
        </button>
      )}
    </div>
  );
  const numbered = columns.map((column, position) => ({ ...column, position }));

  return (
    <Panel {...props} empty={found.length === 0} actions={actions} notes={notes} extra={stage}>
      <div className="gb-scroll">
        <table className="gb-table">
          <thead>
            <tr>
              {numbered.map(({ label, align, position }) => (
                <th
                  key={position}
                  scope="col"
                  data-align={align}
                  aria-sort={order?.by !== position ? "none" : order.descending ? "descending" : "ascending"}
                >
                  {/* Chromium leaves buttons out of the headings that it repeats on each page. */}
                  {paper ? (
                    label
                  ) : (
                    <button type="button" onClick={() => sort(position)}>
                      {label}
                    </button>
                  )}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {found.slice(page * pageSize, (page + 1) * pageSize).map((at) => (
              <tr key={at}>
                {numbered.map(({ align, values, show, position }) => {
                  const shown = show(data[at] as Row);
                  return (
                    <td
                      key={position}
                      data-align={align}
                      data-long={String(values[at]).length > 40 || undefined}
                    >
                      {typeof shown === "string" ? <bdi>{shown}</bdi> : shown}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {!paper && found.length > pageSize && (
        <Pager page={page} size={pageSize} total={found.length} go={setPage} />
      )}
    </Panel>
  );
}
