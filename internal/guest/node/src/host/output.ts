// Node queues writes to a full pipe, and loses the queue when it is killed or
// exits. These streams write at once instead.
import { Buffer } from "node:buffer";
import { EventEmitter } from "node:events";
import type * as Streams from "node:stream";
import { call, isChannelBusy } from "./channel";
import { writeAll } from "./descriptors";
import { process } from "./process";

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
  if (!isWanted()) return;
  if (isOrdered && fd !== (lastUsed ?? fd) && !isChannelBusy()) call({ type: "flush" });
  lastUsed = fd;
  writeAll(fd, chunk);
}

const streams = new Map<number, Streams.Writable>();
const consoleStreams = console as { _stdout?: object; _stderr?: object };
const writable = (): typeof Streams.Writable => require("node:stream").Writable;

function streamOf(fd: number): Streams.Writable {
  let stream = streams.get(fd);
  if (!stream) {
    stream = Object.assign(new (writable())(), {
      fd,
      _write(chunk: Buffer, _encoding: string, done: () => void): void {
        write(fd, chunk);
        done();
      },
    });
    streams.set(fd, stream);
    // Only on a real stream can console handle a write's errors, as after end().
    const name = fd === 1 ? "_stdout" : "_stderr";
    if (consoleStreams[name] instanceof ConsoleStream) consoleStreams[name] = stream;
  }
  return stream;
}

/** As much of a stream as console needs, until the code asks for the real one. */
class ConsoleStream extends EventEmitter {
  constructor(readonly fd: number) {
    super();
  }

  write(text: string): boolean {
    write(this.fd, Buffer.from(text));
    return true;
  }
}

function offer(stream: (fd: number) => object): void {
  for (const [name, fd] of Object.entries({ stdout: 1, stderr: 2 })) {
    Object.defineProperty(process, name, { configurable: true, enumerable: true, get: () => stream(fd) });
  }
}

/** Node's streams are slow to load, so console is given less. It keeps what it finds at its first use. */
export function replaceStandardStreams(): void {
  offer((fd) => new ConsoleStream(fd));
  isWanted = () => false;
  console.log(0);
  console.error(0);
  isWanted = () => true;
  offer(streamOf);
}

/** Makes the streams as new, in case code ended one or was stopped in the middle of a write. */
export function reopenStandardStreams(): void {
  for (const stream of streams.values()) writable().call(stream);
}
