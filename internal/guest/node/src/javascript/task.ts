// Runs a task: a module of Glovebox's own, which the server has put under /data.
import { createRequire } from "node:module";
import { sendLastDone } from "../host/channel";
import { process } from "../host/process";
import { describe } from "./errors";

interface Task {
  run(params: unknown): unknown;
}

export async function runTask(name: string, params: string): Promise<never> {
  process.on("uncaughtException", (error) => sendLastDone(describe(error)));
  process.on("exit", () => sendLastDone(describe(new Error(`the task ${name} ended without a result`))));
  try {
    const task = createRequire(__filename)(`/data/${name}`) as Task;
    return sendLastDone({ json: JSON.stringify(await task.run(JSON.parse(params || "null"))) });
  } catch (error) {
    return sendLastDone(describe(error));
  }
}
