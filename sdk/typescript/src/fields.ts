// From what is convenient to pass, to what the API takes.
import { stringify } from "./json.js";
import type { Frames, Ref, Role } from "./types.js";

/** Files for the work directory, by name: text, bytes, or a file that an earlier run made. */
export type Files = Record<string, string | ArrayBuffer | ArrayBufferView | Blob | { id: string }>;

export function idOf(ref: Ref): string {
  const id = typeof ref === "string" ? ref : ref?.id;
  if (typeof id !== "string") throw new TypeError("expected an id, or something stored that has one");
  return id;
}

export function frameIds(frames: Frames | undefined): Record<string, string> | undefined {
  return frames && Object.fromEntries(Object.entries(frames).map(([name, frame]) => [name, idOf(frame)]));
}

export async function inputFiles(files: Files | undefined) {
  if (!files) return undefined;
  return Promise.all(
    Object.entries(files).map(async ([name, content]) => {
      const isBytes =
        content instanceof Blob || content instanceof ArrayBuffer || ArrayBuffer.isView(content);
      if (typeof content !== "string" && !isBytes) return { name, asset: idOf(content) };
      return { name, content_b64: base64(await new Blob([content as BlobPart]).arrayBuffer()) };
    }),
  );
}

function base64(buffer: ArrayBuffer): string {
  const bytes = new Uint8Array(buffer);
  const block = 8192; // few enough to be one call's arguments
  let text = "";
  for (let at = 0; at < bytes.length; at += block) {
    text += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + block));
  }
  return btoa(text);
}

/** Returns a role as the parameters of a query. */
export function roleQuery({ role, variables = {} }: Role): { role?: string; var: string[] } {
  const given = Object.entries(variables).filter(([, value]) => value != null);
  return { role, var: given.map(([name, value]) => `${name}=${variable(value)}`) };
}

function variable(value: unknown): string {
  if (typeof value === "string" && !value.startsWith("[")) return value;
  // As a list, since the server reads text that looks like one as one, which would widen the role.
  const items = value instanceof Set ? [...value] : [value].flat();
  return stringify(items.map((item) => (typeof item === "bigint" ? String(item) : item)));
}
