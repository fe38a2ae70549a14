/** The box in which a question is written. */
import { ask } from "./ask";
import { current, isAsking, onChange } from "./chat";
import { byId } from "./dom";
import type { Kind } from "./types";

const form = byId<HTMLFormElement>("ask");
const question = byId<HTMLTextAreaElement>("question");
const kinds = form.elements.namedItem("kind") as RadioNodeList;

function show(): void {
  const { draft, kind, workspace, live, notices } = current;
  if (question.value !== draft) question.value = draft;
  kinds.value = kind ?? workspace?.turns.at(-1)?.kind ?? "analysis";
  byId("send").hidden = Boolean(live);
  byId("stop").hidden = !live;
  if (!notices.isConnected) byId("notices").replaceChildren(notices);
}

export function startComposer(): void {
  onChange(show);
  form.oninput = () => {
    current.draft = question.value;
    current.kind = kinds.value as Kind;
  };
  question.onkeydown = (event) => {
    // An input method takes Enter to confirm a word. Safari says so only by this code.
    const isComposing = event.isComposing || event.keyCode === 229;
    if (event.key !== "Enter" || event.shiftKey || isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const text = question.value.trim();
    if (!text || current.live) return;
    current.draft = "";
    question.focus();
    void ask(current, text, kinds.value as Kind);
  };
  byId("stop").onclick = ({ detail: clicks }) => {
    if (clicks > 1) return; // it has just taken the place of Send
    current.live?.stop.abort();
    question.focus();
  };
  // Leaving the page would stop the work.
  addEventListener("beforeunload", (event) => isAsking() && event.preventDefault());
}
