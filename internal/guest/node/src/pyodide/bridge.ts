// What the Python side calls; glovebox/wasm/bridge.py has the same interface.
import { dirname } from "node:path";
import { call, send } from "../host/channel";
import { pendingSignal } from "../host/interrupts";
import type { Pyodide } from "./interpreter";

/** Python's bytes or memoryview. */
interface PythonBuffer {
  getBuffer(type: "u8"): { data: Uint8Array; release(): void };
}

function withBytes<T>(buffer: PythonBuffer, use: (bytes: Uint8Array) => T): T {
  const view = buffer.getBuffer("u8");
  try {
    return use(view.data);
  } finally {
    view.release();
  }
}

/** Pyodide can't read a Buffer, only the class beneath it. */
export function forPython({ buffer, byteOffset, length }: Buffer): Uint8Array {
  return new Uint8Array(buffer, byteOffset, length);
}

export class Bridge {
  constructor(private readonly pyodide: Pyodide) {}

  send(header: string, body: PythonBuffer): void {
    withBytes(body, (bytes) => send(JSON.parse(header), bytes));
  }

  call(header: string, upload: PythonBuffer): [reply: string, body: Uint8Array] {
    try {
      const { reply, body } = withBytes(upload, (bytes) => call(JSON.parse(header), bytes));
      return [JSON.stringify(reply), forPython(body)];
    } catch (refusal) {
      return [JSON.stringify({ error: (refusal as Error).message }), new Uint8Array()];
    }
  }

  /** Returns early if a signal comes. */
  sleep(seconds: number): void {
    Atomics.wait(pendingSignal, 0, 0, seconds * 1000);
  }

  /** Writes to the interpreter's in-memory file system. */
  store(path: string, data: PythonBuffer): void {
    this.pyodide.FS.mkdirTree(dirname(path));
    withBytes(data, (bytes) => this.pyodide.FS.writeFile(path, bytes));
  }
}
