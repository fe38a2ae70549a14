// The JavaScript guest. It starts in a jail, if there is time, before there is a job for it.
// Under load a job waits for that start, so what only some jobs need is loaded late, by require.
import { receive, send } from "./host/channel";
import { listenForInterrupts, watchForInterrupts } from "./host/interrupts";
import { replaceStandardStreams } from "./host/output";
import { readJob } from "./host/protocol";
import { offerFrames } from "./javascript/frames";
import { runOnce } from "./javascript/oneshot";
import { runTask } from "./javascript/task";
import { configureStackTraces } from "./javascript/traceback";
import { warm } from "./javascript/warm";
import type * as Sessions from "./session/session";

const sessions = (): typeof Sessions => require("./session/session");

async function awaitJob(): Promise<void> {
  for (;;) {
    send({ type: "ready" });
    const { header, body } = receive();
    if (header.type === "task") return runTask(header.name, body.toString());
    if (header.type === "run") {
      const job = readJob(header, body);
      // Without the watcher, a run that is stuck is killed, and loses only the line where it was.
      if (job.session || /\b(?:while|for)\b/.test(job.code)) watchForInterrupts({ preempt: true });
      return job.session ? new (sessions().Session)(job).start() : runOnce(job);
    }
    watchForInterrupts({ preempt: true });
    sessions();
    await warm(header.type === "warm" && header.what === "typescript");
  }
}

configureStackTraces();
replaceStandardStreams();
offerFrames();
listenForInterrupts();
void awaitJob();
