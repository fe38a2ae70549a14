/** Adds files to a chat, and asks the reader whatever they leave in doubt. */
import { call, Problem } from "./api";
import { type Chat, current } from "./chat";
import { button, byId, type Child, failure, make, note, plural, removeButton, warning } from "./dom";
import type { Frame } from "./types";

export const filePath = (chat: Chat, path: string) =>
  `${chat.path}/files/${path.split("/").map(encodeURIComponent).join("/")}`;

/** Leaves out of a refusal what is for programs: the buttons take the place of its options. */
function asQuestion(detail: string): string {
  const doubt = detail.replace(/^can't import .*?: /, "").replace(/: set \w+=.*$/s, ". Which is right?");
  return doubt.charAt(0).toUpperCase() + doubt.slice(1);
}

/** With this, the server doesn't use its own default either. */
const noLocale = "und";

type Answer = [label: string, work: () => unknown];

/** One file on its way, with a card that says how it stands. */
class Upload {
  readonly #card = make("div", { className: "upload" });
  #path: string;

  constructor(
    readonly chat: Chat,
    readonly file: File,
  ) {
    this.#path = file.name;
    chat.notices.append(this.#card);
    this.#enqueue(() => (this.#isTaken() ? this.#askWhetherToReplace() : this.#send()));
  }

  /** One at a time, so that each sees the names of those before it. */
  #enqueue(work: () => unknown): void {
    this.#show(make("p", { className: "note working" }, "Reading"));
    this.chat.uploads = this.chat.uploads.then(work);
  }

  #show(...content: Child[]): void {
    if (this.#card.contains(document.activeElement)) byId("question").focus();
    const dismiss = removeButton(`Dismiss the notice about ${this.#path}`, () => {
      this.#card.remove();
      byId("question").focus();
    });
    this.#card.classList.remove("added");
    this.#card.replaceChildren(make("div", {}, make("b", {}, this.#path), ...content), dismiss);
    if (!this.#card.parentNode) this.chat.notices.append(this.#card);
  }

  #answers(answers: Answer[]): HTMLElement {
    const buttons = answers.map(([label, work]) => button(label, () => this.#enqueue(work)));
    return make("div", { className: "row choices" }, ...buttons);
  }

  #offer(doubt: string, answers: Answer[]): void {
    this.#show(make("p", {}, doubt), this.#answers(answers));
  }

  #isTaken(): boolean {
    return Boolean(this.chat.workspace?.files.some(({ path }) => path === this.#path));
  }

  #askWhetherToReplace(): void {
    const keepBoth = () => {
      for (let n = 2; this.#isTaken(); n++) this.#path = this.file.name.replace(/(\.[^.]*)?$/, ` (${n})$1`);
      return this.#send();
    };
    this.#offer("This chat has a file of that name.", [
      ["Keep both", keepBoth],
      ["Replace it", () => this.#send()],
    ]);
  }

  async #send(options: Record<string, string> = { locale: navigator.language }): Promise<void> {
    try {
      await this.chat.ensureWorkspace();
      const address = `${filePath(this.chat, this.#path)}?${new URLSearchParams(options)}`;
      const { frames, warnings } = await call<{ frames: Frame[]; warnings: string[] }>(
        "PUT",
        address,
        this.file,
      );
      await this.chat.refresh();
      const tables = frames.map(({ name, rows }) => `${name} (${plural(rows, "row")})`).join(", ");
      // The file may come from another country than the browser. Without a locale, the server asks.
      const isGuess = options.locale !== noLocale && warnings.some((text) => text.includes("locale"));
      const reread = () => this.#send({ locale: noLocale });
      const again = isGuess && this.#answers([["Read it another way", reread]]);
      this.#show(note(tables ? `Added as ${tables}.` : "Added."), ...warnings.map(warning), again);
      this.#card.classList.add("added");
    } catch (error) {
      if (!(error instanceof Problem) || error.choices.length === 0) return this.#show(failure(error));
      // The reader didn't choose the locale, and so can't mend it.
      if (error.choices[0]?.option === "locale") return this.#send({ locale: noLocale });
      const answer = (label: string, option: string, value: string): Answer => [
        label,
        () => this.#send({ ...options, [option]: value }),
      ];
      this.#offer(asQuestion(error.message), [
        ...error.choices.map(({ option, value, example }) => answer(example || value, option, value)),
        answer("Add it as a plain file", "tables", "false"),
      ]);
    }
  }
}

function upload(files: FileList | null | undefined): void {
  for (const file of files ?? []) new Upload(current, file);
}

export function startUploads(): void {
  const input = byId<HTMLInputElement>("file");
  for (const id of ["attach", "add-file"]) byId(id).onclick = () => input.click();
  input.onchange = () => {
    upload(input.files);
    input.value = "";
    byId("library").hidePopover(); // on a narrow screen it covers the cards
  };
  const { body } = document;
  body.ondragover = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    body.classList.add("dropping");
  };
  body.ondragleave = () => body.classList.remove("dropping");
  body.ondrop = (event) => {
    body.classList.remove("dropping");
    if (event.dataTransfer?.files.length) event.preventDefault();
    upload(event.dataTransfer?.files);
  };
}
