/** The open chat's files and tables. */
import { remove, send } from "./api";
import { fileSize, linkTo, save } from "./assets";
import { type Chat, current, onChange } from "./chat";
import { confirmDeletion, showDialog, workButton } from "./dialog";
import {
  button,
  byId,
  failure,
  type Item,
  make,
  note,
  plural,
  removeButton,
  showItems,
  warning,
} from "./dom";
import { parse, type Value } from "./json";
import { offerFrame } from "./run";
import type { Frame, WorkspaceFile } from "./types";
import { filePath } from "./uploads";
import { table } from "./values";

const previewRows = 100;

const shape = ({ rows, columns }: Frame) => `${plural(rows, "row")} · ${plural(columns.length, "column")}`;

async function preview(frame: Frame): Promise<void> {
  const { id, name, rows, columns, notes } = frame;
  const place = make("p", { className: "note working" }, "Reading");
  const download = (label: string, format: string) =>
    workButton(label, () => save(`v1/frames/${id}?format=${format}`, `${name}.${format}`));
  const use = button("Use in code", () => {
    dialog.close();
    offerFrame(name);
  });
  const summary = note(rows > previewRows ? `${shape(frame)} · the first ${previewRows} rows` : shape(frame));
  const content = make(
    "div",
    { className: "results preview" },
    summary,
    ...(notes ?? []).map(warning),
    place,
  );
  const dialog = showDialog(name, [content], [use, download("CSV", "csv"), download("Excel", "xlsx")]);
  try {
    const json = await (await send("GET", `v1/frames/${id}?max_rows=${previewRows}`)).text();
    const names = columns.map((column) => column.name);
    place.replaceWith(table(parse(json) as Map<string, Value>[], names));
  } catch (error) {
    place.replaceWith(failure(error));
  }
}

function frameItem(frame: Frame): Item {
  const label = () => [make("code", {}, frame.name), make("small", {}, shape(frame))];
  const open = () => make("button", { type: "button", onclick: () => void preview(frame) }, ...label());
  return [`${frame.id} ${frame.name}`, () => make("li", {}, open())];
}

function deleteFile(chat: Chat, { path, frames }: WorkspaceFile): void {
  const consequence = frames.length > 0 ? `This also deletes ${frames.join(", ")}.` : "This can't be undone.";
  confirmDeletion(path, consequence, () => remove(filePath(chat, path)).then(() => chat.refresh()));
}

function fileItem(chat: Chat, file: WorkspaceFile): Item {
  const build = () =>
    make(
      "li",
      {},
      linkTo(file, make("span", { title: file.path }, file.path), make("small", {}, fileSize(file.size))),
      removeButton(`Delete ${file.path}`, () => deleteFile(chat, file)),
    );
  return [`${file.id} ${file.path}`, build];
}

export function startFiles(): void {
  onChange(() => {
    const { files = [], frames = [] } = current.workspace ?? {};
    showItems(
      byId("files"),
      files.map((file) => fileItem(current, file)),
    );
    showItems(byId("frames"), frames.map(frameItem));
  });
}
