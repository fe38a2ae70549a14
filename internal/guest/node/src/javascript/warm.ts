// Runs the runner's own code paths on samples, so that a job finds them compiled.
import process from "node:process";
import { setImmediate } from "node:timers/promises";
import { keepOutputOnlyIf } from "../host/output";
import { type Job, type RunHeader, readJob } from "../host/protocol";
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
    typescript: true,
    code: "interface Row { id: number }\nconst f = <T,>(row: Row, _?: T): string => String(row.id); f({ id: 1 })",
  },
];

// V8 compiles a function on its first call, and only gathers feedback for it after several.
const ROUNDS = 6;

export async function warm(withTypeScript: boolean): Promise<void> {
  keepOutputOnlyIf(() => false);
  for (let round = 0; round < ROUNDS; round++) {
    for (const sample of SAMPLES) {
      if (withTypeScript || !sample.typescript) await rehearse(sample);
    }
  }
  await setImmediate();
  forgetSources();
  keepOutputOnlyIf(() => true);
}

async function rehearse({ code = "", arguments: input = "", ...settings }: Partial<Job>): Promise<void> {
  const header: RunHeader = {
    type: "run",
    mode: "cell",
    code_bytes: code.length,
    arguments_bytes: input.length,
    limits: { result_bytes: Infinity },
    ...settings,
  };
  const program = new Program(readJob(header, Buffer.from(code + input)), "sample");
  const nothing = (): void => {};
  process.on("exit", nothing);
  const outcome = await program.run();
  process.emit("beforeExit", 0);
  process.listeners("exit");
  process.off("exit", nothing);
  program.exited(0, outcome);
  program.cleanUp();
}
