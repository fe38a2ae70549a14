// Running code: its output as it happens, its calls to tools, and runs in the background.
import { GloveboxError, tolerate } from "./errors.js";
import { type Files, frameIds, inputFiles } from "./fields.js";
import type { BodyOf } from "./routes.js";
import { answer, type CallResult, declare, type Tools } from "./tools.js";
import type { Transport } from "./transport.js";
import type { Abortable, Display, Execution, Frames, Image, PendingRun } from "./types.js";

type Reshaped = "code" | "files" | "frames" | "tools" | "background";

export interface Inputs extends Omit<BodyOf<"POST /v1/run">, Reshaped>, Abortable {
  files?: Files;
  frames?: Frames;
  tools?: Tools;
}

/** Who is given output as it happens. Each is awaited. */
export interface Callbacks {
  onStdout?: (text: string) => unknown;
  onStderr?: (text: string) => unknown;
  onImage?: (image: Image) => unknown;
  onDisplay?: (display: Display) => unknown;
}

/** What a run streams. `waiting` tells of calls to tools, and `execution` is the last. */
export type RunEvent =
  | { event: "stdout" | "stderr"; data: { text: string } }
  | { event: "image"; data: Image }
  | { event: "display"; data: Display }
  | { event: "waiting"; data: PendingRun }
  | { event: "execution"; data: Execution };

export interface Following extends Abortable {
  /** The default is those that the run was started with here. With `{}`, another process answers. */
  tools?: Tools;
}

export interface Polling extends Abortable {
  /** How long to wait while it is running. */
  wait_ms?: number;
}

/** Runs code: in a session, or each time in a new sandbox. */
export class Runner {
  readonly #transport: Transport;
  readonly #route: "POST /v1/run" | "POST /v1/sessions/{id}/run";
  readonly #path: { id: string } | undefined;

  constructor(transport: Transport, sessionId?: string) {
    this.#transport = transport;
    this.#route = sessionId === undefined ? "POST /v1/run" : "POST /v1/sessions/{id}/run";
    this.#path = sessionId === undefined ? undefined : { id: sessionId };
  }

  /** Runs code to its end, and answers its calls to `tools` on the way. */
  async run(code: string, options: Inputs & Callbacks = {}): Promise<Execution> {
    const { onStdout, onStderr, onImage, onDisplay, ...inputs } = options;
    // It streams even with no callback: Node's fetch gives up on a reply that is silent for five minutes.
    return deliver(this.stream(code, inputs), options);
  }

  /** Does as `run` does, and yields what happens. To leave the loop early is to stop the code. */
  async *stream(code: string, inputs: Inputs = {}): AsyncGenerator<RunEvent> {
    if ("background" in inputs) throw new TypeError("for a run in the background, call start()");
    const { signal, tools = {} } = inputs;
    const last = ["waiting", "execution"];
    const body = await request(code, inputs);
    let events = this.#transport.events(this.#route, { path: this.#path, body, signal }, last);
    let run: Run | undefined;
    try {
      for (;;) {
        let waiting: PendingRun | undefined;
        try {
          for await (const event of events as AsyncGenerator<RunEvent>) {
            if (event.event === "waiting") {
              waiting = event.data;
              run ??= new Run(this.#transport, waiting.run_id);
            }
            yield event;
          }
        } catch (error) {
          // A 409: it ended while the tools ran. They took too long, or it was interrupted.
          tolerate(409)(error);
          const ended = await run?.poll({ signal });
          if (!ended || !("stdout" in ended)) throw error;
          yield { event: "execution", data: ended };
        }
        if (!waiting) return;
        const body = { results: await answer(tools, waiting.calls, signal) };
        const path = { run_id: waiting.run_id };
        events = this.#transport.events("POST /v1/runs/{run_id}/results", { path, body, signal }, last);
      }
    } finally {
      // By now, hanging up would neither stop the run nor free its result.
      await run?.cancel({ signal: AbortSignal.timeout(10_000) }).catch(() => {});
    }
  }

  /** Starts code in the background, where it goes on without this client. */
  async start(code: string, inputs: Inputs = {}): Promise<Run> {
    if (Object.keys(inputs).some((name) => /^on[A-Z]/.test(name))) {
      throw new TypeError("pass callbacks to the run's wait(), not to start()");
    }
    const body = { ...(await request(code, inputs)), background: true };
    const reply = await this.#transport.json(this.#route, { path: this.#path, body, signal: inputs.signal });
    return new Run(this.#transport, (reply as PendingRun).run_id, inputs.tools);
  }
}

/** A run that goes on without its client. Any process can `attachRun` to its id. */
export class Run {
  readonly id: string;
  readonly #transport: Transport;
  readonly #tools: Tools | undefined;

  constructor(transport: Transport, id: string, tools?: Tools) {
    this.id = id;
    this.#transport = transport;
    this.#tools = tools;
  }

  /** Says how it stands. */
  poll({ signal, ...query }: Polling = {}): Promise<Execution | PendingRun> {
    return this.#transport.json("GET /v1/runs/{run_id}", { path: { run_id: this.id }, query, signal });
  }

  /** Gives each waiting call its result, and then does as `poll` does. */
  answer(results: CallResult[], { signal, wait_ms = 0 }: Polling = {}): Promise<Execution | PendingRun> {
    const call = { path: { run_id: this.id }, query: { wait_ms }, body: { results }, signal };
    return this.#transport.json("POST /v1/runs/{run_id}/results", call);
  }

  /** Follows it from its first output to its end, and answers its calls. Leaving doesn't stop it. */
  wait(options: Following & Callbacks = {}): Promise<Execution> {
    return deliver(this.stream(options), options);
  }

  /** Does as `wait` does, and yields what happens. */
  async *stream({ signal, tools = this.#tools }: Following = {}): AsyncGenerator<RunEvent> {
    const call = { path: { run_id: this.id }, signal };
    const events = this.#transport.events("GET /v1/runs/{run_id}", call, ["execution"]);
    for await (const event of events as AsyncGenerator<RunEvent>) {
      yield event;
      if (event.event !== "waiting") continue;
      if (!tools) throw new GloveboxError(`the run calls ${event.data.calls?.[0]?.name}: pass it in tools`);
      if (Object.keys(tools).length === 0) continue;
      // After a 409, the stream will say what became of it.
      await this.answer(await answer(tools, event.data.calls, signal), { signal }).catch(tolerate(409));
    }
  }

  /** Stops it, after which its status is `interrupted`. A run that has ended is forgotten. */
  cancel({ signal }: Abortable = {}): Promise<void> {
    return this.#transport.do("DELETE /v1/runs/{run_id}", { path: { run_id: this.id }, signal });
  }
}

/** Options that the client doesn't know go to the server, which names them. */
async function request(code: string, { signal: _, files, frames, tools, ...fields }: Inputs) {
  return { ...fields, code, files: await inputFiles(files), frames: frameIds(frames), tools: declare(tools) };
}

async function deliver(events: AsyncGenerator<RunEvent>, callbacks: Callbacks): Promise<Execution> {
  for await (const { event, data } of events) {
    if (event === "execution") return data;
    if (event === "stdout") await callbacks.onStdout?.(data.text);
    if (event === "stderr") await callbacks.onStderr?.(data.text);
    if (event === "image") await callbacks.onImage?.(data);
    if (event === "display") await callbacks.onDisplay?.(data);
  }
  throw new GloveboxError("the run gave no result");
}
