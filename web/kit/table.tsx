import { useDeferredValue, useMemo, useState } from "react";
import { tellShell } from "../frame/messages";
import { type Column, type ColumnOption, type Order, resolveColumns, sortRows } from "./columns";
import { formatValue, type Row } from "./format";
import { Panel, type PanelProps } from "./panel";

export interface TableProps extends PanelProps {
  data?: Row[] | null;
  columns?: (string | ColumnOption)[];
  pageSize?: number;
  sortBy?: string;
  sortOrder?: "asc" | "desc";
  /** By default, a table of more than one page can be searched. */
  searchable?: boolean;
  downloadable?: boolean;
}

const noRows: Row[] = [];

function matching(rows: Row[], columns: Column[], query: string): Row[] {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return rows;
  return rows.filter((row) =>
    columns.some(({ field }) =>
      String(row[field] ?? "")
        .toLowerCase()
        .includes(wanted),
    ),
  );
}

function Heading({
  column,
  order,
  onSort,
}: {
  column: Column;
  order: Order | undefined;
  onSort: (order: Order) => void;
}) {
  const { field, label, align } = column;
  const active = order?.field === field;
  return (
    <th
      scope="col"
      data-align={align}
      aria-sort={active ? (order.descending ? "descending" : "ascending") : "none"}
    >
      <button type="button" onClick={() => onSort({ field, descending: active && !order.descending })}>
        {label}
      </button>
    </th>
  );
}

export function DataTable(props: TableProps) {
  const { sortBy, downloadable = true } = props;
  const data = props.data ?? noRows;
  const pageSize = Math.max(1, props.pageSize ?? 10);
  const [order, setOrder] = useState(
    sortBy ? { field: sortBy, descending: props.sortOrder !== "asc" } : undefined,
  );
  const [wantedPage, setPage] = useState(0);
  const [query, setQuery] = useState("");
  const settledQuery = useDeferredValue(query);

  const columns = useMemo(() => resolveColumns(data, props.columns), [data, props.columns]);
  const sorted = useMemo(() => (order ? sortRows(data, order) : data), [data, order]);
  const rows = useMemo(() => matching(sorted, columns, settledQuery), [sorted, columns, settledQuery]);
  const pages = Math.ceil(rows.length / pageSize);
  const page = Math.max(0, Math.min(wantedPage, pages - 1));
  const start = page * pageSize;
  const visible = rows.slice(start, start + pageSize).map((row, index) => ({ row, position: start + index }));

  const sort = (next: Order) => {
    setOrder(next);
    setPage(0);
  };
  const search = (next: string) => {
    setQuery(next);
    setPage(0);
  };
  const download = () => {
    const cells = rows.map((row) => columns.map(({ field }) => row[field]));
    const name = typeof props.title === "string" ? props.title : "table";
    tellShell({
      type: "download",
      name,
      rows: JSON.stringify([columns.map(({ label }) => label), ...cells]),
    });
  };
  const actions = data.length > 0 && (
    <div className="gb-actions">
      {(props.searchable ?? data.length > pageSize) && (
        <input
          type="search"
          placeholder="Search"
          aria-label="Search"
          value={query}
          onChange={(event) => search(event.target.value)}
        />
      )}
      {downloadable && (
        <button type="button" aria-label="Download CSV" onClick={download}>
          ↓ CSV
        </button>
      )}
    </div>
  );

  return (
    <Panel {...props} empty={rows.length === 0} actions={actions}>
      <div className="gb-scroll">
        <table className="gb-table">
          <thead>
            <tr>
              {columns.map((column) => (
                <Heading key={column.field + column.label} column={column} order={order} onSort={sort} />
              ))}
            </tr>
          </thead>
          <tbody>
            {visible.map(({ row, position }) => (
              <tr key={position}>
                {columns.map(({ field, label, align, show }) => (
                  <td
                    key={field + label}
                    data-align={align}
                    data-long={String(row[field]).length > 40 || undefined}
                  >
                    {show(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pages > 1 && (
        <nav className="gb-actions gb-pager" aria-label="Pages">
          <span>{`${formatValue(start + 1)}–${formatValue(start + visible.length)} of ${formatValue(rows.length)}`}</span>
          <button
            type="button"
            aria-label="Previous page"
            disabled={page === 0}
            onClick={() => setPage(page - 1)}
          >
            Previous
          </button>
          <button
            type="button"
            aria-label="Next page"
            disabled={page === pages - 1}
            onClick={() => setPage(page + 1)}
          >
            Next
          </button>
        </nav>
      )}
    </Panel>
  );
}
