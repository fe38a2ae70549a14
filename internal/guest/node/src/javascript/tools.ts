// The caller's functions. Calls wait until the code can go no further, and then go out as one round.
import { Buffer } from "node:buffer";
import { setImmediate } from "node:timers";
import { call } from "../host/channel";
import type { Tool } from "../host/protocol";
import { Work } from "../session/background";
import { parseExact } from "./json";
import { Encoder, typeName } from "./values";

// The server's limits on one round.
const MOST_CALLS = 1000;
const MOST_BYTES = 4 << 20;

class ToolError extends Error {
  override name = "ToolError";
}

interface Outcome {
  value?: unknown;
  error?: string;
}

interface Call {
  text: string;
  bytes: number;
  settle(outcome: Outcome): void;
}

let current: Offer | undefined;

/** One run's tools. They are globals, in place of any of the same names, until it ends. */
export class Offer {
  private readonly names: Set<string>;
  private readonly globals: { name: string; value: unknown; hidden?: PropertyDescriptor }[] = [];
  private unsent: Call[] = [];

  constructor(
    tools: Tool[],
    private readonly afterWait?: () => void,
  ) {
    this.names = new Set(tools.map(({ name }) => name));
    for (const tool of tools) this.define(tool.function, functionFor(tool));
    this.define("ToolError", ToolError);
    current = this;
  }

  /** Gives each name its former value, unless the code has given it a new one. */
  withdraw(): void {
    current = undefined;
    this.unsent = [];
    for (const { name, value, hidden } of this.globals.splice(0)) {
      if (Object.getOwnPropertyDescriptor(globalThis, name)?.value !== value) continue;
      if (hidden) Object.defineProperty(globalThis, name, hidden);
      else Reflect.deleteProperty(globalThis, name);
    }
  }

  offers(name: string): boolean {
    return this.names.has(name);
  }

  ask(text: string): Promise<Outcome> {
    if (this.unsent.length === 0) setImmediate(() => this.send());
    return new Promise((settle) => this.unsent.push({ text, bytes: Buffer.byteLength(text), settle }));
  }

  private define(name: string, value: unknown): void {
    this.globals.push({ name, value, hidden: Object.getOwnPropertyDescriptor(globalThis, name) });
    Object.defineProperty(globalThis, name, { value, writable: true, enumerable: true, configurable: true });
  }

  private send(): void {
    for (const round of inRounds(this.unsent.splice(0))) {
      const outcomes = exchange(round);
      this.afterWait?.();
      if (!outcomes) return; // the run is being stopped, and the code is not to go on
      for (const [i, outcome] of outcomes.entries()) round[i]?.settle(outcome);
    }
  }
}

function functionFor({ name, function: identifier, parameters }: Tool): unknown {
  const usage = `${identifier} takes one object, as in ${identifier}({ ${parameters.join(", ")} })`;
  const callTool = async (input: unknown = {}, ...more: unknown[]): Promise<unknown> => {
    const json = new Encoder("argument", false, MOST_BYTES - 4096).encode(input); // less room for the name
    if (!json.startsWith("{")) throw new TypeError(`${usage}, not ${typeName(input)}`);
    // More follow where it is the callback of map, which are an index and an array.
    if (more.length > 0 && !Array.isArray(more[1])) throw new TypeError(`${usage}, and nothing after it`);
    if (!current?.offers(name) || Work.current()?.ended)
      throw new ToolError(`the tool ${identifier} was for an earlier call, which has ended`);
    const { value, error } = await current.ask(`{"name":${JSON.stringify(name)},"arguments":${json}}`);
    if (error !== undefined) throw new ToolError(error);
    return value;
  };
  return Object.defineProperty(callTool, "name", { value: identifier });
}

function inRounds(calls: Call[]): Call[][] {
  const rounds: Call[][] = [];
  let bytes = 0;
  for (const next of calls) {
    const last = rounds.at(-1);
    bytes += next.bytes + 1;
    if (last && last.length < MOST_CALLS && bytes < MOST_BYTES) {
      last.push(next);
    } else {
      rounds.push([next]);
      bytes = next.bytes + 1;
    }
  }
  return rounds;
}

function exchange(round: Call[]): Outcome[] | undefined {
  try {
    const { reply, body } = call({ type: "call_tools" }, Buffer.from(`[${round.map(({ text }) => text)}]`));
    return reply.stop ? undefined : (parseExact(body.toString()) as Outcome[]);
  } catch (refusal) {
    return round.map(() => ({ error: (refusal as Error).message }));
  }
}
