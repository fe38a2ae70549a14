/** The console. Its page imports no package, so a host without Node can bundle it. */
import { call, hasStatus } from "./api";
import { current, openChat } from "./chat";
import { listChats, startChats } from "./chats";
import { startComposer } from "./composer";
import { fitFrames } from "./displays";
import { byId, failure } from "./dom";
import { startFiles } from "./files";
import { startKeys } from "./key";
import { listReports } from "./reports";
import { showView, startRunner } from "./run";
import { listDatasources } from "./sources";
import { startThread } from "./thread";
import { startUploads } from "./uploads";

let isConnected = false;

/** Catches up with whatever other tabs and clients have done. */
async function refresh(): Promise<void> {
  try {
    if (!isConnected) {
      byId("version").textContent = (await call<{ version: string }>("GET", "v1/info")).version;
      await listDatasources();
      isConnected = true;
    }
    await Promise.all([listChats(), listReports()]);
    byId("nav-problem").replaceChildren();
  } catch (error) {
    // For want of a key, the form that asks for one is already shown.
    if (!hasStatus(error, 401)) byId("nav-problem").replaceChildren(failure(error));
  }
}

const refreshAll = () => void Promise.all([refresh(), current.refresh()]);

startKeys(refreshAll);
startChats();
startThread();
startComposer();
startUploads();
startFiles();
startRunner();
fitFrames();

addEventListener("focus", refreshAll);
addEventListener("hashchange", () => void openChat());
byId("nav").onclick = (event) => {
  const link = (event.target as Element).closest<HTMLAnchorElement>('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // Following the link would move the focus to the top of the page.
  event.preventDefault();
  if (link.hash !== location.hash) history.pushState(null, "", link.href);
  void openChat();
  byId("nav").hidePopover();
  showView("chat");
  byId("question").focus();
};
void openChat();
void refresh();
