/** Modal dialogs. The browser keeps the focus in one, closes it on Escape, and gives the focus back. */
import { button, byId, type Child, failure, make } from "./dom";

export function showDialog(title: string, content: Child[], actions: Child[], closeLabel = "Close") {
  const close = button(closeLabel, () => dialog.close());
  const dialog: HTMLDialogElement = make(
    "dialog",
    { ariaLabel: title, onclose: () => dialog.remove() },
    make("h2", {}, title),
    ...content,
    make("div", { className: "row actions" }, close, ...actions),
  );
  close.autofocus = true;
  document.body.appendChild(dialog).showModal();
  return dialog;
}

/** A button that does slow work once at a time, and shows its failure below its row. */
export function workButton(label: string, work: () => Promise<unknown>, className = ""): HTMLButtonElement {
  let problem: HTMLElement | undefined;
  const element = button(label, act, className);
  async function act(): Promise<void> {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    problem?.remove();
    try {
      await work();
    } catch (error) {
      problem = failure(error);
      element.parentElement?.after(problem);
    }
    element.ariaBusy = null;
  }
  return element;
}

export function confirmDeletion(name: string, consequence: string, remove: () => Promise<unknown>): void {
  const work = async () => {
    await remove();
    dialog.close();
    byId("question").focus(); // what had the focus is gone
  };
  const confirm = workButton("Delete", work, "danger");
  const dialog = showDialog(`Delete “${name}”?`, [make("p", {}, consequence)], [confirm], "Cancel");
}
