/** Asks a question, and shows the work on it as it happens. */
import { stream } from "./api";
import { announce, type Chat } from "./chat";
import { byId, failure, make } from "./dom";
import { Prose } from "./markdown";
import { listReports } from "./reports";
import { Steps } from "./steps";
import type { Kind, Step } from "./types";

const routes = { analysis: "v1/analyses", report: "v1/reports/generate" };

export async function ask(chat: Chat, question: string, kind: Kind): Promise<void> {
  if (chat.live) return;
  const [steps, prose, stop] = [new Steps([]), new Prose(""), new AbortController()];
  const heading = make("h2", { className: "question", dir: "auto" }, question);
  const element = make("article", { className: "turn results live" }, heading, steps.element, prose.element);
  const earlier = new Set(chat.workspace?.turns.map(({ id }) => id));
  steps.element.open = true;
  chat.live = { question, element, stop };
  for (const notice of chat.notices.querySelectorAll(":scope > .failure, .added")) notice.remove();
  byId("status").textContent = "Working on it";
  announce();

  let written = "";
  let problem: unknown;
  try {
    await chat.ensureWorkspace();
    await chat.uploads;
    const listeners = {
      step: (step: Step) => steps.update(step),
      text: ({ text, replace }: { text: string; replace?: boolean }) => {
        written = replace ? text : written + text;
        prose.show(written);
      },
    };
    await stream(
      routes[kind],
      { workspace: chat.id, question },
      { signal: stop.signal, last: kind },
      listeners,
    );
  } catch (error) {
    problem = error;
  }

  await chat.refresh(() => {
    chat.live = undefined;
    const turn = chat.workspace?.turns.find((turn) => !earlier.has(turn.id) && turn.question === question);
    byId("status").textContent =
      turn?.status === "ok" || turn?.status === "asked" ? "The answer has come" : "";
    if (turn || !problem) return;
    // The server has no record of the question, so the reader gets it back.
    chat.draft = `${question}\n${chat.draft}`.trim();
    if (!stop.signal.aborted) chat.notices.append(failure(problem));
  });
  if (kind === "report" && !problem) await listReports();
}
