// load_dataframe and save_dataframe. In JavaScript a frame is an array of row objects.
import { Buffer } from "node:buffer";
import { call } from "../host/channel";
import { parseExact } from "./json";
import { Encoder, typeName } from "./values";

function load_dataframe(name: unknown): unknown {
  if (typeof name !== "string")
    throw new TypeError(`load_dataframe takes a frame's name or id, not ${typeName(name)}`);
  return parseExact(call({ type: "load_frame", name, format: "json" }).body.toString());
}

function save_dataframe(rows: unknown, description: unknown = "", name: unknown = ""): string | undefined {
  const usage = "save_dataframe takes an array of row objects, such as [{ month: 'Jan', total: 12 }]";
  if (!Array.isArray(rows)) throw new TypeError(`${usage}, not ${typeName(rows)}`);
  const bad = rows.findIndex((row) => typeof row !== "object" || row === null || Array.isArray(row));
  if (bad >= 0) throw new TypeError(`${usage}, but rows[${bad}] is of the type ${typeName(rows[bad])}`);
  const json = Buffer.from(new Encoder("rows").encode(rows));
  const labels = { description: String(description), name: String(name ?? "") };
  return call({ type: "save_frame", ...labels, format: "json" }, json).reply.id;
}

export function offerFrames(): void {
  Object.assign(globalThis, { load_dataframe, save_dataframe });
}
