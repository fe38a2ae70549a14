import { call, local } from "./api";
import { byId, failure, link, make, removeButton } from "./dom";

export interface Report {
  id: string;
  url: string;
  title: string;
  created_at: string;
}

const list = byId("reports");

function item({ id, url, title, created_at }: Report): HTMLElement {
  const when = new Date(created_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const remove = () => {
    if (!confirm(`Delete “${title}”? Its links will stop working.`)) return;
    call("DELETE", `v1/reports/${id}`).then(listReports, (error) => list.append(failure(error)));
  };
  return make(
    "li",
    {},
    link(local(url), make("span", {}, title), make("small", {}, when)),
    removeButton(`Delete ${title}`, remove),
  );
}

export async function listReports(): Promise<void> {
  const { reports } = await call<{ reports: Report[] }>("GET", "v1/reports");
  list.replaceChildren(
    ...(reports.length > 0 ? reports.map(item) : [make("li", { className: "note" }, "None yet.")]),
  );
}

/** Embeds a report as any site would. Its own sandbox keeps it from this page and the key. */
export function embed({ url, title }: Report): HTMLElement[] {
  const save = make("a", { href: local(url), download: `${title}.html` }, "Download");
  const notice = make("span", { className: "note" }, "Whoever has the file or its link has all of its rows.");
  return [
    make("p", { className: "links" }, link(local(url), "Open in a tab"), save, notice),
    make("iframe", { src: local(url), title }),
  ];
}

window.addEventListener("message", ({ source, data }) => {
  const frame = document.querySelector("iframe");
  if (frame && source === frame.contentWindow && data?.type === "glovebox:report")
    frame.style.height = `${Number(data.height)}px`;
});
