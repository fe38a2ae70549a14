import { syncBuiltinESMExports } from "node:module";
import type Threads from "node:worker_threads";

/** Makes `new Worker(__filename)` work where the code can't be written to that file. */
export function startWorkersFromMemory(filename: string, code: string, isModule: boolean): void {
  const threads = require("node:worker_threads") as typeof Threads;
  threads.Worker = class Worker extends threads.Worker {
    constructor(target: string | URL, options?: Threads.WorkerOptions) {
      if (String(target).replace(/^file:\/\//, "") !== filename) super(target, options);
      else if (isModule) super(new URL(`data:text/javascript,${encodeURIComponent(code)}`), options);
      else super(code, { ...options, eval: true });
    }
  };
  syncBuiltinESMExports();
}
