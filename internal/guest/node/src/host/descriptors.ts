// Blocking reads and writes. What has been written is with the kernel, so it
// survives whatever then happens to the process.
import { readSync, writeSync } from "node:fs";

const never = new Int32Array(new SharedArrayBuffer(4));

export function writeAll(fd: number, data: Uint8Array): void {
  for (let offset = 0; offset < data.length; ) {
    try {
      offset += writeSync(fd, data, offset);
    } catch (error) {
      awaitRetry(error);
    }
  }
}

/** Fills the buffer, or returns false at the end of the stream. */
export function readAll(fd: number, buffer: Uint8Array): boolean {
  for (let offset = 0; offset < buffer.length; ) {
    try {
      const count = readSync(fd, buffer, offset, buffer.length - offset, null);
      if (count === 0) return false;
      offset += count;
    } catch (error) {
      awaitRetry(error);
    }
  }
  return true;
}

function awaitRetry(error: unknown): void {
  const { code } = error as NodeJS.ErrnoException;
  // A child that inherits a pipe can make it non-blocking for its parent too.
  if (code === "EAGAIN") Atomics.wait(never, 0, 0, 1);
  else if (code !== "EINTR") throw error;
}
