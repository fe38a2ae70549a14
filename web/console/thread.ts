/** The open chat's questions and answers. */
import { hasStatus } from "./api";
import { ask } from "./ask";
import { downloads, picture } from "./assets";
import { type Chat, current, onChange } from "./chat";
import { button, byId, type Child, failure, type Item, make, note, showItems } from "./dom";
import { Prose } from "./markdown";
import { embed } from "./reports";
import { Steps } from "./steps";
import type { Turn } from "./types";

const scroller = byId("scroller");
const thread = byId("thread");
/** Whether the end of the thread is in view, and so should stay there as it grows. */
let follows = true;

function outcome(chat: Chat, turn: Turn): Child[] {
  const { status, kind, question, answer = "", report, images, files } = turn;
  if (status === "running") return [make("p", { className: "note working" }, "Working on it")];
  if (status === "failed") return [failure(turn.error), button("Ask again", () => ask(chat, question, kind))];
  if (status === "ok" && kind === "report")
    return [report ? embed(report) : note("This report has been deleted.")];
  const unplaced = images.filter(({ id }) => !answer.includes(`/${id}/`));
  return [new Prose(answer).element, ...unplaced.map((image) => picture(image)), downloads(files)];
}

function item(chat: Chat, turn: Turn): Item {
  const evidence = [turn.report, ...turn.images, ...turn.files].map((asset) => asset?.id);
  const build = () =>
    make(
      "article",
      { className: "turn results" },
      make("h2", { className: "question", dir: "auto" }, turn.question),
      new Steps(turn.steps).element,
      ...outcome(chat, turn),
    );
  return [`${turn.id} ${turn.status} ${evidence}`, build];
}

function problemItem(problem: unknown): Item {
  const text = hasStatus(problem, 404) ? "This chat has been deleted, or belongs to another key." : problem;
  return [String(text), () => failure(text)];
}

function show(): void {
  const { id, workspace, live, problem } = current;
  // The server's record of the question that this tab is asking has none of its steps yet.
  const isLive = ({ status, question }: Turn) => status === "running" && question === live?.question;
  const items = (workspace?.turns ?? []).filter((turn) => !isLive(turn)).map((turn) => item(current, turn));
  if (live) items.push([`live ${id}`, () => live.element]);
  if (problem) items.push(problemItem(problem));
  if (thread.dataset.chat !== id || (live && !live.element.isConnected)) follows = true;
  thread.dataset.chat = id;
  showItems(thread, items);
  byId("welcome").hidden = items.length > 0 || Boolean(id && !workspace);
  byId("new-only").hidden = Boolean(id);
}

export function startThread(): void {
  onChange(show);
  let lastTop = 0;
  scroller.onscroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    const slack = 24;
    follows = scrollHeight - scrollTop - clientHeight < slack || (follows && scrollTop >= lastTop);
    lastTop = scrollTop;
  };
  // What the reader unfolds should stay where it is.
  thread.onclick = ({ target }) => {
    if ((target as Element).closest("summary")) follows = false;
  };
  const observer = new ResizeObserver(() => {
    if (follows) scroller.scrollTo(0, scroller.scrollHeight);
    lastTop = scroller.scrollTop; // only the reader's own scrolling counts
  });
  observer.observe(thread);
  observer.observe(scroller);
}
