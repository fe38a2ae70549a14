// Runs one program to the point where Node would exit.

import { sendLastDone } from "../host/channel";
import { allowInterrupts } from "../host/interrupts";
import { process } from "../host/process";
import type { Job, Outcome } from "../host/protocol";
import { Program } from "./program";

export function runOnce(job: Job, report: (outcome: Outcome) => never = sendLastDone): void {
  const program = new Program(job, "main");
  let result: Outcome | undefined;
  let isExplicitExit = false;

  function conclude(outcome: Outcome): never {
    program.cleanUp();
    return report(outcome);
  }

  // Reporting from the first listener skips Node's own teardown, so the code's listeners are called here.
  function callExitListeners(code: number): Outcome | undefined {
    const listeners = process.listeners("exit").filter((listener) => listener !== onExit);
    process.removeAllListeners("exit");
    try {
      for (const listener of listeners) listener.call(process, code);
      return undefined;
    } catch (error) {
      return program.failed(error);
    }
  }

  function fail(outcome: Outcome): never {
    result = outcome;
    callExitListeners(1);
    conclude(outcome);
  }

  function onExit(code: number): never {
    const failure = callExitListeners(code);
    if (failure) conclude(failure);
    if (!result && !isExplicitExit) conclude(program.stalled());
    conclude(program.exited(Number(process.exitCode ?? code), result));
  }

  process.on("exit", onExit);
  process.exit = (code) => {
    isExplicitExit = true;
    process.exitCode = code ?? process.exitCode;
    return onExit(Number(process.exitCode ?? 0));
  };
  process.on("uncaughtException", (error) => {
    if (process.listenerCount("uncaughtException") === 1) fail(program.failed(error));
  });
  allowInterrupts(({ stack }) => conclude(program.interrupted(stack)));

  void program.run().then((outcome) => {
    if (outcome.error) fail(outcome);
    result = outcome;
  });
}
