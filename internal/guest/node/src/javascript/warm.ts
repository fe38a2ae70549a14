// Runs the runner's own code paths on samples, so that a job finds them compiled.

import { setImmediate, setTimeout } from "node:timers/promises";
import { forbidInterrupts } from "../host/interrupts";
import { keepOutputOnlyIf } from "../host/output";
import { process } from "../host/process";
import { type Job, type RunHeader, readJob } from "../host/protocol";
import { runOnce } from "./oneshot";
import { Program } from "./program";
import { forgetSources } from "./traceback";

const SAMPLES: Partial<Job>[] = [
  {
    mode: "cell",
    code: `import { join } from "node:path";
      const rows = [{ id: 1, name: 'a', at: new Date(0) }, { id: 2.5, name: null, tags: new Set([true]) }];
      let total = 0;
      for (const { id } of rows) if (id > 0 && !(id === 3)) total += id * 2; else continue;
      for (let i = 0; i < 2; i++) { try { await Promise.all([...rows]); } catch (error) { throw error; } }
      class Sum { constructor(value) { this.value = value ?? 0; } }
      console.log(\`total \${total}\`, rows, new Sum(1), /a+/.test(join("a", "b")) ? 1 : 2);
      rows.map((row) => ({ ...row, total }))`,
  },
  {
    mode: "function",
    arguments: '{"n":1}',
    code: 'const os = require("os"); function main({ n }) { return { n: n + 1 }; }',
  },
  { mode: "cell", code: "console.error('%d', 1); var missing; missing.field" },
  {
    mode: "cell",
    language: "typescript",
    code: "interface Row { id: number }\nconst f = <T,>(row: Row, _?: T): string => String(row.id); f({ id: 1 })",
  },
];

// For the watcher thread's first messages, which would otherwise be handled during the job.
const SETTLE_MS = 30;

export async function warm(withTypeScript: boolean): Promise<void> {
  keepOutputOnlyIf(() => false);
  for (const sample of SAMPLES) {
    if (withTypeScript || !sample.language) await new Program(jobFor(sample), "sample").run();
  }
  await setTimeout(SETTLE_MS);
  await rehearseEnding();
  forgetSources();
  keepOutputOnlyIf(() => true);
}

function jobFor({ code = "", arguments: input = "", ...settings }: Partial<Job>): Job {
  const header: RunHeader = {
    type: "run",
    language: "nodejs",
    mode: "cell",
    code_bytes: code.length,
    arguments_bytes: input.length,
    limits: { result_bytes: Infinity },
    ...settings,
  };
  return readJob(header, Buffer.from(code + input));
}

/** Takes a one-shot run as far as its report, and undoes what that did to the process. */
async function rehearseEnding(): Promise<void> {
  const { exit } = process;
  const reported = new Error("the rehearsal is over");
  runOnce(jobFor({ code: "console.log(1.5, [2].length - 1); console.log('text');" }), () => {
    throw reported;
  });
  await setImmediate();
  try {
    process.emit("exit", 0);
  } catch (error) {
    if (error !== reported) throw error;
  }
  process.exit = exit;
  process.removeAllListeners("uncaughtException");
  forbidInterrupts();
}
