// The main thread's side of SIGINT; see watcher.ts.
import type * as Inspector from "node:inspector";
import { join } from "node:path";
import type * as Threads from "node:worker_threads";
import { isChannelBusy } from "./channel";
import { process } from "./process";
import type { WatcherData } from "./watcher";

const HANDLER = "glovebox.interrupt";
const job = new Int32Array(new SharedArrayBuffer(4));
const again = new Int32Array(new SharedArrayBuffer(4));
let jobs = 0;
let watcher: Threads.Worker | undefined;

/** Holds the signal's number after a SIGINT during a job. */
export const pendingSignal = new Int32Array(new SharedArrayBuffer(4));

export interface Interruption {
  /** Where the main thread is. */
  stack: string;
  /** False if it was waiting in the event loop. */
  running: boolean;
}

let onInterrupt: ((interruption: Interruption) => void) | undefined;

const SCHEDULER = /^node:.*(?:_hooks|task_queues|timers)$/;

/** The function on top runs on a little. If it is Node's scheduler, it may push a context that is then never popped. */
function canUnwindFrom(frames: NodeJS.CallSite[]): boolean {
  // Announcing a new promise pushes nothing, and may be the only place where a loop of awaits can be caught.
  const announcing = frames.findLastIndex((frame) => frame.getFunctionName()?.startsWith("promiseInitHook"));
  const files = frames.slice(announcing + 1).map((frame) => frame.getFileName() ?? "node:native");
  const nearest = files.find((file) => !file.startsWith("node:") || SCHEDULER.test(file));
  return nearest !== undefined && !SCHEDULER.test(nearest);
}

function handle(number: number, preempting = true): void {
  // The server repeats the signal, so one that comes at a bad moment can be dropped.
  if (number === 0 || number !== job[0] || isChannelBusy()) return;
  // The code may have its own settings for stack traces.
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_: Error, sites: unknown[]) => sites, stackTraceLimit: 100 });
  const here = { stack: [] as NodeJS.CallSite[] };
  Error.captureStackTrace(here, handle);
  const frames = here.stack.slice(1); // the first is the watcher's expression
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  if (preempting && frames.length > 0 && !canUnwindFrom(frames)) {
    Atomics.store(again, 0, 1);
    Atomics.notify(again, 0);
    return;
  }
  onInterrupt?.({
    stack: frames.map((frame) => `    at ${frame}`).join("\n"),
    running: preempting && frames.length > 0,
  });
}

/** Has SIGINT call each job's handler, once the event loop gets a turn. */
export function listenForInterrupts(): void {
  // Not beside the watcher: by its turn, a signal for one cell of a session could reach the next.
  process.on("SIGINT", () => watcher || handle(Atomics.load(job, 0), false));
}

/**
 * Starts the thread that notices SIGINT at any time. It costs half as much as
 * starting Node. If it is to preempt, it calls each job's handler at once.
 */
export function watchForInterrupts({ preempt }: { preempt: boolean }): void {
  if (watcher) return;
  Object.defineProperty(globalThis, Symbol.for(HANDLER), { value: handle });
  const workerData: WatcherData = {
    job,
    again,
    pending: pendingSignal,
    handler: preempt ? HANDLER : undefined,
  };
  const { Worker } = require("node:worker_threads") as typeof Threads;
  watcher = new Worker(join(__dirname, "watcher.js"), { workerData, env: {}, stdout: true, stderr: true });
  watcher.unref();
}

export function allowInterrupts(handler?: typeof onInterrupt): void {
  onInterrupt = handler;
  Atomics.store(pendingSignal, 0, 0);
  Atomics.store(job, 0, ++jobs);
}

export function forbidInterrupts(): void {
  Atomics.store(job, 0, 0);
}

let inspector: Inspector.Session | undefined;

/**
 * Abandons all JavaScript on the stack, past any catch or finally, and returns
 * to the event loop. It takes effect at the next call or loop iteration.
 */
export function unwind(): void {
  // Node aborts if a callback ends with its async context still pushed. Its own
  // recovery from an uncaught exception pops them all.
  process.setUncaughtExceptionCaptureCallback(() => {});
  (process as unknown as { _fatalException(error: Error): void })._fatalException(
    new Error("the cell was stopped"),
  );
  process.setUncaughtExceptionCaptureCallback(null);
  if (!inspector) {
    inspector = new (require("node:inspector") as typeof Inspector).Session();
    inspector.connect();
  }
  inspector.post("Runtime.terminateExecution");
}
