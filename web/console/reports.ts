/** Reports: in a thread, and the list of all that the key has. */
import { call, remove } from "./api";
import { linkTo, local, save } from "./assets";
import { current } from "./chat";
import { confirmDeletion, workButton } from "./dialog";
import { byId, type Item, make, note, removeButton, showItems, warning, when } from "./dom";
import type { Report } from "./types";

const pageLength = 20;
let limit = pageLength;

const nameOf = (report: Report) => report.title || "Untitled report";

function deleteReport(report: Report): void {
  confirmDeletion(nameOf(report), "Its links will stop working.", async () => {
    await remove(`v1/reports/${report.id}`);
    await Promise.all([listReports(), current.refresh()]);
  });
}

function item(report: Report): Item {
  const build = () =>
    make(
      "li",
      {},
      linkTo(report, make("span", {}, nameOf(report)), make("small", {}, when(report.created_at))),
      removeButton(`Delete ${nameOf(report)}`, () => deleteReport(report)),
    );
  return [report.id, build];
}

export async function listReports(): Promise<void> {
  type Reply = { reports: Report[]; next_cursor: string | null };
  const { reports, next_cursor } = await call<Reply>("GET", `v1/reports?limit=${limit}`);
  showItems(byId("reports"), reports.map(item));
  const more = byId("more-reports");
  more.hidden = !next_cursor;
  more.onclick = () => {
    limit += pageLength;
    void listReports();
  };
}

/** Embeds a report as any site would. Its own sandbox keeps it from this page and the key. */
export function embed(report: Report): HTMLElement {
  const [name, src] = [nameOf(report), local(report.url)];
  const actions = make(
    "div",
    { className: "row" },
    linkTo(report, "Open in a tab"),
    make("a", { href: src, download: `${name}.html` }, "Download"),
    workButton("PDF", () => save(`v1/reports/${report.id}/export`, `${name}.pdf`), "link"),
    note("Whoever has the file or its link has all of its rows."),
  );
  const warnings = (report.warnings ?? []).map(warning);
  return make(
    "div",
    { className: "report" },
    make("iframe", { src, title: name, loading: "lazy" }),
    actions,
    ...warnings,
  );
}
