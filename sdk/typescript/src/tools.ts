import { parse, stringify } from "./json.js";
import type { Abortable, ToolCall } from "./types.js";

/** The code chooses the arguments, and nothing checks them against `parameters`: don't trust them. */
// biome-ignore lint/suspicious/noExplicitAny: each tool names the type of its own arguments
export type ToolFunction = (args: any, context: Abortable) => unknown;

export interface Tool {
  description?: string;
  /** A JSON Schema. */
  parameters?: object;
  execute: ToolFunction;
}

/** The caller's functions, which code in a sandbox can call by these names. */
export type Tools = Record<string, Tool | ToolFunction>;

export type CallResult = { id: string; value: unknown } | { id: string; error: string };

export function declare(tools: Tools | undefined) {
  if (!tools) return undefined;
  return Object.entries(tools).map(([name, tool]) => {
    if (typeof tool === "function") return { name };
    if (typeof tool?.execute !== "function") {
      throw new TypeError("tools must be {name: function}, or {name: {description, parameters, execute}}");
    }
    return { name, description: tool.description, parameters: tool.parameters };
  });
}

/** Runs one round of calls side by side. An abort doesn't wait for them. */
export function answer(tools: Tools, calls: ToolCall[] = [], signal?: AbortSignal): Promise<CallResult[]> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    Promise.all(calls.map((call) => perform(tools, call, signal)))
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}

async function perform(tools: Tools, call: ToolCall, signal?: AbortSignal): Promise<CallResult> {
  try {
    const tool = Object.hasOwn(tools, call.name) ? tools[call.name] : undefined;
    if (!tool) throw new Error(`the caller has no tool ${call.name}`);
    const value = await (typeof tool === "function"
      ? tool(call.arguments, { signal })
      : tool.execute(call.arguments, { signal }));
    // Encoded now, so that a value with no JSON form fails its own call and not the round.
    return { id: call.id, value: parse(stringify(value)) };
  } catch (error) {
    // Not the stack, which would show the caller's source to the code.
    return { id: call.id, error: String(error) };
  }
}
