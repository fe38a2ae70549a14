/** The files that this tab has uploaded. Code and questions can use all of their frames. */
import { call, Problem } from "./api";
import { byId, failure, make, plural, removeButton } from "./dom";

interface Frame {
  id: string;
  name: string;
  rows: number;
  columns: { name: string }[];
  notes?: string[];
}

const framesItem = "glovebox.frames";
const messages = byId("upload-messages");
let frames: Frame[] = JSON.parse(sessionStorage.getItem(framesItem) ?? "[]");
let onChosen: (name: string) => void;

export function frameIDs(): Record<string, string> {
  return Object.fromEntries(frames.map(({ name, id }) => [name, id]));
}

function show(next: Frame[]): void {
  frames = next;
  sessionStorage.setItem(framesItem, JSON.stringify(frames));
  const items = frames.map((frame) => {
    const choose = make(
      "button",
      {
        type: "button",
        title: [frame.columns.map(({ name }) => name).join(", "), ...(frame.notes ?? [])].join("\n"),
        onclick: () => onChosen(frame.name),
      },
      make("code", {}, frame.name),
      make("small", {}, `${plural(frame.rows, "row")} · ${plural(frame.columns.length, "column")}`),
    );
    return make(
      "li",
      {},
      choose,
      removeButton(`Delete ${frame.name}`, () => void remove(frame)),
    );
  });
  byId("frames").replaceChildren(...items);
}

async function remove(frame: Frame): Promise<void> {
  try {
    await call("DELETE", `v1/frames/${frame.id}`);
  } catch (error) {
    if (!(error instanceof Problem && error.status === 404)) return messages.replaceChildren(failure(error));
  }
  show(frames.filter(({ id }) => id !== frame.id));
}

async function upload(files: File[], chosen: Record<string, string> = {}): Promise<void> {
  messages.replaceChildren();
  for (const file of files) {
    const progress = messages.appendChild(make("p", { className: "note" }, `Reading ${file.name}…`));
    try {
      const reply = await call<{ frames: Frame[]; warnings: string[] }>(
        "POST",
        `v1/frames?${new URLSearchParams({ name: file.name, locale: navigator.language, ...chosen })}`,
        file,
      );
      show([...frames.filter((old) => !reply.frames.some(({ name }) => name === old.name)), ...reply.frames]);
      progress.replaceWith(...reply.warnings.map((warning) => make("p", { className: "warning" }, warning)));
    } catch (error) {
      const choices = error instanceof Problem ? error.choices : [];
      const buttons = choices.map(({ option, value, example }) =>
        make(
          "button",
          { type: "button", onclick: () => void upload([file], { ...chosen, [option]: value }) },
          example,
        ),
      );
      progress.replaceWith(failure(error), ...buttons);
    }
  }
}

export function startUploads(chosen: (name: string) => void): void {
  onChosen = chosen;
  show(frames);
  const input = byId<HTMLInputElement>("file");
  input.addEventListener("change", () => {
    void upload([...(input.files ?? [])]);
    input.value = "";
  });
}
