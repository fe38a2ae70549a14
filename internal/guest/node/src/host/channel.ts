// The channel to the server. It is synchronous: it keeps no handle in the event
// loop, which can therefore run empty, and nothing runs while a job is awaited.
import { Buffer } from "node:buffer";
import { readAll, writeAll } from "./descriptors";
import { process } from "./process";
import type { Outcome, Reply, ServerHeader } from "./protocol";

const CHANNEL = 3;
const PREFIX_BYTES = 8;
const CHUNK_BYTES = 4 << 20;

let users = 0;

/** Whether a message or a call is half done, so that stopping now would garble the channel. */
export function isChannelBusy(): boolean {
  return users > 0;
}

function uninterrupted<T>(work: () => T): T {
  users++;
  try {
    return work();
  } finally {
    users--;
  }
}

function read(length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  if (!readAll(CHANNEL, buffer)) process.kill(process.pid, "SIGKILL"); // the server has gone
  return buffer;
}

export function receive(): { header: ServerHeader; body: Buffer } {
  const prefix = read(PREFIX_BYTES);
  const header = JSON.parse(read(prefix.readUInt32LE(0)).toString()) as ServerHeader;
  return { header, body: read(prefix.readUInt32LE(4)) };
}

export function send(
  header: { type: string; [field: string]: unknown },
  body: Uint8Array = Buffer.alloc(0),
): void {
  const text = Buffer.from(JSON.stringify(header));
  const prefix = Buffer.allocUnsafe(PREFIX_BYTES);
  prefix.writeUInt32LE(text.length, 0);
  prefix.writeUInt32LE(body.length, 4);
  uninterrupted(() => writeAll(CHANNEL, Buffer.concat([prefix, text, body])));
}

export function sendDone({ json = "", ...fields }: Outcome): void {
  send({ type: "done", ...fields }, Buffer.from(json));
}

/** Asks the server for something, with upload as the body or the frame. Throws the server's refusal. */
export function call(
  request: Parameters<typeof send>[0],
  upload?: Uint8Array,
): { reply: Reply; body: Buffer } {
  return uninterrupted(() => {
    const frame = request.type === "save_frame" ? upload : undefined; // which can be larger than a message
    for (let start = 0; frame && start < frame.length; start += CHUNK_BYTES) {
      send({ type: "output", name: "frame" }, frame.subarray(start, start + CHUNK_BYTES));
    }
    send(request, frame ? undefined : upload);
    const { header, body } = receive();
    const reply = header as Reply;
    if (reply.error) throw new Error(reply.error);
    return { reply, body };
  });
}

/** Reports a single-use sandbox's outcome, and runs nothing more until the server ends it. */
export function sendLastDone(outcome: Outcome): never {
  users++;
  sendDone(outcome);
  for (;;) receive();
}
