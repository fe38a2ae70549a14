// The thread that hears SIGINT. An ordinary signal handler runs on the event
// loop, and so never while the code is stuck in a loop.
import { readFileSync } from "node:fs";
import type * as Inspector from "node:inspector";
import { Script } from "node:vm";
import { workerData } from "node:worker_threads";

export interface WatcherData {
  /** The number of the job that may be interrupted, or zero. */
  job: Int32Array;
  /** Set by the main thread if the moment was bad, and it wants to be called again. */
  again: Int32Array;
  /** Set to the signal's number, for an interpreter that polls. */
  pending: Int32Array;
  /** If given, the name of a global symbol that holds the main thread's handler. */
  handler?: string;
}

const SIGINT = 2;
const { job, again, pending, handler } = workerData as WatcherData;
let mainThread: Inspector.Session | undefined;

let lastJob = 0;
let signals = 0;

/** A main thread that has let two signals pass may be in execSync, where it runs no JavaScript. */
function killChildren(parent: number): void {
  try {
    for (const child of readFileSync(`/proc/${parent}/task/${parent}/children`, "utf8").match(/\d+/g) ?? []) {
      killChildren(Number(child));
      process.kill(Number(child), "SIGKILL");
    }
  } catch {
    // It has just ended. Any others go at the next signal.
  }
}

function notify(): void {
  const number = Atomics.load(job, 0);
  if (number === 0) return;
  Atomics.store(pending, 0, SIGINT);
  Atomics.notify(pending, 0);
  signals = number === lastJob ? signals + 1 : 1;
  lastJob = number;
  if (signals > 2) killChildren(process.pid);
  callHandler();
}

function callHandler(): void {
  if (!handler) return;
  if (!mainThread) {
    mainThread = new (require("node:inspector") as typeof Inspector).Session();
    mainThread.connectToMainThread();
  }
  // The inspector runs this on top of whatever the main thread is doing. It opens no port.
  mainThread.post("Runtime.evaluate", { expression: `this[Symbol.for("${handler}")](${lastJob})` });
}

/** Runs a script again and again, and calls back each time that SIGINT ends it. */
function underWatchdog(source: string, onSignal: () => void): never {
  const script = new Script(source);
  for (;;) {
    try {
      script.runInThisContext({ breakOnSigint: true });
    } catch {
      onSignal();
    }
  }
}

function idle(): never {
  for (;;) {
    Atomics.wait(again, 0, 0);
    Atomics.store(again, 0, 0);
    Atomics.wait(again, 0, 0, 1); // lets the main thread move on
    callHandler();
  }
}

// breakOnSigint is the only way for a worker to get a signal. When its last user
// leaves, SIGINT is fatal again, so an outer one stays while the inner restarts.
Object.assign(globalThis, { idle, watch: () => underWatchdog("idle()", notify) });
underWatchdog("watch()", notify);
