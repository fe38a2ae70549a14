// The Pyodide guest: CPython in WebAssembly, running the same runner as CPython does.

import { clearInterval, setInterval } from "node:timers";
import { receive, send } from "./host/channel";
import {
  allowInterrupts,
  forbidInterrupts,
  listenForInterrupts,
  pendingSignal,
  watchForInterrupts,
} from "./host/interrupts";
import { replaceStandardStreams } from "./host/output";
import { process } from "./host/process";
import { configureStackTraces } from "./javascript/traceback";
import { routeConnections } from "./policy/network";
import { refuseSockets } from "./policy/strict";
import { Bridge, forPython } from "./pyodide/bridge";
import { startInterpreter } from "./pyodide/interpreter";

const POLL_MS = 50;

/** glovebox.wasm.worker.Worker */
interface PythonWorker {
  warm(): void;
  /** Runs the job, and sends its `done`. */
  run(header: string, body: Uint8Array): PromiseLike<void>;
  poll(): void;
}

async function serve(): Promise<never> {
  const pyodide = await startInterpreter();
  const sys = pyodide.pyimport("sys") as { path: { append(entry: string): void } };
  sys.path.append(process.argv[2] ?? "");
  const { start } = pyodide.pyimport("glovebox.wasm.worker") as { start(bridge: Bridge): PythonWorker };
  const worker = start(new Bridge(pyodide));
  worker.warm(); // the runner compiles its own source, which must not count against a job's time
  send({ type: "ready" });
  for (;;) {
    const { header, body } = receive();
    if (header.type !== "run") {
      worker.warm();
      send({ type: "ready" });
      continue;
    }
    // For what Python does through JavaScript, such as pyfetch.
    routeConnections(header.proxy);
    if (header.strict) refuseSockets();
    allowInterrupts();
    // Python notices a signal only while it runs, which it doesn't during an await.
    const poller = setInterval(() => Atomics.load(pendingSignal, 0) && worker.poll(), POLL_MS);
    await worker.run(JSON.stringify(header), forPython(body));
    clearInterval(poller);
    forbidInterrupts();
  }
}

// Node would print the offending line, which is all of Pyodide.
process.on("uncaughtException", (error: Error & { status?: number }) => {
  if (error.status !== undefined) process.exit(error.status); // os._exit
  process.stderr.write(`Pyodide stopped: ${error.message}\n`);
  process.kill(process.pid, "SIGABRT");
});
configureStackTraces();
replaceStandardStreams();
listenForInterrupts();
watchForInterrupts({ preempt: false });
void serve();
