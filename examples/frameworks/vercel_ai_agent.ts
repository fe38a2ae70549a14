// An agent of the Vercel AI SDK that writes Python, which can call one of the app's own functions.
//
//   npm install ./glovebox-client-*.tgz ai @ai-sdk/openai zod
//   MODEL=… OPENAI_API_KEY=… npx tsx vercel_ai_agent.ts "Chart 2025's sales by region"
import { writeFile } from "node:fs/promises";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { Client, type Image, stringify } from "glovebox-client";
import { z } from "zod";

// It stands in for a query to your own database, and runs here, not in the sandbox.
function get_sales(args: unknown) {
  const { year } = z.object({ year: z.number().int() }).parse(args);
  if (year !== 2025) return [];
  return [
    { region: "North", revenue: 2400 },
    { region: "South", revenue: 1500 },
  ];
}

async function onImage({ url }: Image) {
  await writeFile("chart.png", Buffer.from(await (await fetch(url)).arrayBuffer()));
}

await using session = await new Client().session();

const run_python = tool({
  description: `Run a notebook cell. Variables last, and the user sees each chart.
The code can call get_sales(year=...), which returns rows of region and revenue.`,
  inputSchema: z.object({ code: z.string() }),
  async execute({ code }, { abortSignal }) {
    const run = await session.run(code, { tools: { get_sales }, onImage, signal: abortSignal });
    const error = run.error?.traceback || run.error?.message;
    // Unlike JSON.stringify, it takes the bigint that a large integer becomes.
    return stringify({ stdout: run.stdout, result: run.result, error, charts: run.images.length });
  },
});

const { text } = await generateText({
  model: openai.chat(process.env.MODEL ?? ""),
  prompt: process.argv[2] ?? "",
  tools: { run_python },
  stopWhen: stepCountIs(10),
});
console.log(text);
