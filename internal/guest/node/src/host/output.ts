// Node queues writes to a full pipe, and loses the queue when it is killed or
// exits. These streams write at once instead.
import process from "node:process";
import { Writable } from "node:stream";
import { call, isChannelBusy } from "./channel";
import { writeAll } from "./descriptors";

let isWanted = (): boolean => true;

/** Discards all that is written while the test is false. */
export function keepOutputOnlyIf(test: () => boolean): void {
  isWanted = test;
}

let isOrdered = false;
let lastUsed: number | undefined;

/** Each stream has its own pipe, so text keeps its order only if the server reads one before the other is used. */
export function keepOrder(ordered: boolean): void {
  [isOrdered, lastUsed] = [ordered, undefined];
}

function write(fd: number, chunk: Buffer): void {
  if (isOrdered && fd !== (lastUsed ?? fd) && !isChannelBusy()) call({ type: "flush" });
  lastUsed = fd;
  writeAll(fd, chunk);
}

class Output extends Writable {
  constructor(readonly fd: number) {
    super();
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    if (isWanted()) write(this.fd, chunk);
    done();
  }
}

const streams = { stdout: new Output(1), stderr: new Output(2) };

/** Must come before the first use of console, which keeps the streams that it finds. */
export function replaceStandardStreams(): void {
  for (const [name, stream] of Object.entries(streams)) {
    Object.defineProperty(process, name, { configurable: true, enumerable: true, get: () => stream });
  }
}

/** Makes the streams as new, in case code ended one or was stopped in the middle of a write. */
export function reopenStandardStreams(): void {
  for (const stream of Object.values(streams)) Writable.call(stream);
}
