// Runs the runner's own code paths on samples, so that a job finds them compiled.
import { setImmediate } from "node:timers/promises";
import { keepOutputOnlyIf } from "../host/output";
import type { Job } from "../host/protocol";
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

export async function warm(withTypeScript: boolean): Promise<void> {
  keepOutputOnlyIf(() => false);
  for (const sample of SAMPLES) {
    if (sample.typescript && !withTypeScript) continue;
    const limits = { result_bytes: Infinity };
    const job: Job = {
      type: "run",
      mode: "cell",
      code: "",
      arguments: "",
      variables: "",
      code_bytes: 0,
      limits,
      ...sample,
    };
    await new Program(job, "sample").run();
  }
  await setImmediate();
  forgetSources();
  keepOutputOnlyIf(() => true);
}
