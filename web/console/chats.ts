/** The list of chats, and the heading of the one that is open. */
import { call, remove } from "./api";
import { addressOf, current, onChange, openChat } from "./chat";
import { confirmDeletion } from "./dialog";
import { byId, failure, type Item, make, removeButton, showItems, when } from "./dom";
import { listReports } from "./reports";
import { describeSource } from "./sources";
import type { Summary } from "./types";

const title = byId<HTMLInputElement>("title");
const filter = byId<HTMLInputElement>("filter");
const longList = 10;
const mostShown = 200;
let summaries = new Map<string, Summary>();

const nameOf = (summary: Summary) => summary.title || "Untitled chat";

function deleteChat(summary: Summary): void {
  confirmDeletion(
    nameOf(summary),
    "Its questions, files, charts and reports are deleted for good.",
    async () => {
      await remove(`v1/workspaces/${encodeURIComponent(summary.id)}?purge=true`);
      if (current.id === summary.id) {
        history.replaceState(null, "", addressOf(""));
        await openChat();
      }
      await Promise.all([listChats(), listReports()]);
    },
  );
}

function item(summary: Summary): Item {
  const [name, time] = [nameOf(summary), when(summary.updated_at)];
  const open = () =>
    make("a", { href: addressOf(summary.id), title: name }, make("span", {}, name), make("small", {}, time));
  const build = () =>
    make(
      "li",
      {},
      open(),
      removeButton(`Delete ${name}`, () => deleteChat(summary)),
    );
  return [JSON.stringify([summary.id, name, time]), build];
}

function showList(): void {
  const sought = filter.value.trim().toLowerCase();
  const found = [...summaries.values()]
    .filter((summary) => `${nameOf(summary)}\n${summary.id}`.toLowerCase().includes(sought))
    .sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
  showItems(byId("chats"), found.slice(0, mostShown).map(item));
  filter.hidden = summaries.size < longList && !sought;
  byId("more-chats").hidden = found.length <= mostShown;
  for (const link of byId("chats").querySelectorAll("a"))
    link.ariaCurrent = link.getAttribute("href") === addressOf(current.id) ? "page" : null;
}

export async function listChats(): Promise<void> {
  const { workspaces } = await call<{ workspaces: Summary[] }>("GET", "v1/workspaces");
  summaries = new Map(workspaces.map((summary) => [summary.id, summary]));
  showList();
}

function showHeading(): void {
  const { id, workspace } = current;
  if (document.activeElement !== title || title.dataset.chat !== id) title.value = workspace?.title ?? "";
  title.dataset.chat = id;
  title.placeholder = id ? "Untitled chat" : "New chat";
  title.disabled = !workspace;
  byId("source").textContent = workspace ? describeSource(workspace) : "";
  document.title = workspace?.title ? `${workspace.title} · Glovebox` : "Glovebox";
}

async function rename(): Promise<void> {
  const [chat, name] = [current, title.value.trim()];
  if (name)
    await call("PUT", chat.path, { title: name }).catch((error) => chat.notices.append(failure(error)));
  await chat.refresh();
}

export function startChats(): void {
  filter.oninput = showList;
  title.onchange = rename;
  onChange(() => {
    if (current.workspace) summaries.set(current.id, current.workspace);
    showList();
    showHeading();
  });
}
