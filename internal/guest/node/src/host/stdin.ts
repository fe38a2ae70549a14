// A job's standard input is a file that the server has written.
import { closeSync, createReadStream, openSync, type ReadStream } from "node:fs";
import { process } from "./process";

const EMPTY = "/dev/null";
let current = EMPTY;

/** Makes that file standard input, or with none, an empty one. */
export function openStdin(path = EMPTY): void {
  if (path === EMPTY && current === EMPTY) return;
  current = path;
  // Node has no dup2, but a file is opened as the lowest number that is free.
  closeSync(0);
  openSync(path, "r");
  let stream: ReadStream | undefined;
  Object.defineProperty(process, "stdin", {
    configurable: true,
    enumerable: true,
    get: () => (stream ??= createReadStream("", { fd: 0, autoClose: false })),
  });
}
