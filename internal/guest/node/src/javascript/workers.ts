import { syncBuiltinESMExports } from "node:module";
import threads from "node:worker_threads";

/** Makes `new Worker(__filename)` work where the code can't be written to that file. */
export function startWorkersFromMemory(filename: string, code: string, isModule: boolean): void {
  threads.Worker = class Worker extends threads.Worker {
    constructor(target: string | URL, options?: threads.WorkerOptions) {
      if (String(target).replace(/^file:\/\//, "") !== filename) super(target, options);
      else if (isModule) super(new URL(`data:text/javascript,${encodeURIComponent(code)}`), options);
      else super(code, { ...options, eval: true });
    }
  };
  syncBuiltinESMExports();
}
