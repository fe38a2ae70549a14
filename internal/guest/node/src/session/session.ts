// Runs a session's cells, one after another, in one process.
import { performance } from "node:perf_hooks";
import { clearTimeout, setTimeout } from "node:timers";
import { MessageChannel } from "node:worker_threads";
import { receive, sendDone } from "../host/channel";
import { allowInterrupts, forbidInterrupts, type Interruption, unwind } from "../host/interrupts";
import { keepOutputOnlyIf, reopenStandardStreams } from "../host/output";
import { process } from "../host/process";
import { type Job, type Outcome, readJob } from "../host/protocol";
import { Program } from "../javascript/program";
import { endCall } from "../javascript/settings";
import { Work } from "./background";
import { dropUnsettled } from "./bindings";
import { answerAboutState } from "./state";

/** How long a cell waits, after its last statement, for work that it did not await. */
const LINGER_MS = 2000;
const LINGER_NOTICE =
  "glovebox: the cell left work running (a timer, server, process or thread). " +
  "It goes on during later calls, but its output is discarded: await it to see that.\n";

/** A signal this early may have been meant for the cell before. If it wasn't, it is repeated. */
const STALE_SIGNAL_MS = 50;

interface Cell {
  started: number;
  program: Program;
  work: Work;
  /** Set once the last statement has run. */
  outcome?: Outcome;
  linger?: NodeJS.Timeout;
}

export class Session {
  private cell?: Cell;
  private cells = 0;
  // Cells start from a message of their own. Unwinding one that ran from a timer
  // or an immediate would damage the queue that those share. While it is
  // referenced, the port also keeps the process alive for a pending promise.
  private readonly turns = new MessageChannel();

  constructor(private first?: Job) {}

  start(): void {
    this.turns.port1.on("message", () => this.turn());
    Work.startTracking();
    keepOutputOnlyIf(() => (Work.current() ?? this.cell?.work)?.ended === false);
    process.on("beforeExit", () => this.end());
    process.on("uncaughtException", (error) => this.uncaught(error));
    process.exit = (code) => this.exit(Number(code ?? process.exitCode ?? 0));
    this.turns.port2.postMessage(null);
  }

  /** Reports the cell that has ended, and starts the next. */
  private turn(): void {
    if (this.cell && !this.cell.work.ended) return;
    forbidInterrupts();
    if (this.cell) {
      this.cell.program.cleanUp();
      endCall();
      dropUnsettled();
      sendDone(this.cell.outcome ?? {});
    }
    let job = this.first ?? nextJob();
    this.first = undefined;
    for (let answer = answerAboutState(job); answer; answer = answerAboutState(job)) {
      sendDone(answer);
      job = nextJob();
    }
    reopenStandardStreams();
    process.exitCode = undefined;

    const work = new Work();
    const cell: Cell = {
      started: performance.now(),
      work,
      program: new Program(
        job,
        `cell-${++this.cells}`,
        () => work.cancelled,
        () => cell.linger?.refresh(), // waiting for tools is not lingering
      ),
    };
    this.cell = cell;
    allowInterrupts((interruption) => this.interrupt(cell, interruption));
    void work.own(() => cell.program.run()).then((outcome) => this.settle(cell, outcome));
  }

  private settle(cell: Cell, outcome: Outcome): void {
    if (cell.work.ended) return;
    cell.outcome = outcome;
    if (outcome.error) {
      this.end();
      return;
    }
    this.turns.port1.unref();
    const giveUp = (): void => {
      process.stderr.write(LINGER_NOTICE);
      this.end();
    };
    cell.linger = Work.unowned(() => setTimeout(giveUp, LINGER_MS).unref());
  }

  private end(outcome?: Outcome): void {
    const { cell } = this;
    if (!cell) return;
    if (!cell.work.ended) cell.outcome = outcome ?? cell.outcome;
    cell.work.end();
    clearTimeout(cell.linger);
    this.turns.port1.ref();
    this.turns.port2.postMessage(null);
  }

  private uncaught(error: unknown): void {
    const isHandledByUser = process.listenerCount("uncaughtException") > 1;
    if (!isHandledByUser && !Work.current()?.ended) this.end(this.cell?.program.failed(error));
  }

  private interrupt(cell: Cell, { stack, running }: Interruption): void {
    if (performance.now() - cell.started < STALE_SIGNAL_MS && this.cells > 1) return;
    if (running) Work.current()?.cancel(); // what is stuck may be an earlier cell's timer
    cell.work.cancel();
    this.end(cell.program.interrupted(stack));
    if (running) unwind();
  }

  /** Ends the cell but not the session, as exit() does in a notebook. */
  private exit(code: number): never {
    const work = Work.current() ?? this.cell?.work;
    work?.cancel();
    if (!work?.ended) this.end(this.cell?.program.exited(code, this.cell.outcome));
    unwind();
    for (;;); // until the unwinding takes effect
  }
}

function nextJob(): Job {
  const { header, body } = receive();
  if (header.type !== "run") throw new Error(`a session was sent "${header.type}"`);
  return readJob(header, body);
}
