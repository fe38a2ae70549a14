import { APIError, TransportError } from "./errors.js";
import { parse, stringify } from "./json.js";
import type { BodyOf, PathOf, QueryOf, ReplyOf, Route } from "./routes.js";
import type { Abortable, Content, Problem } from "./types.js";

export interface ClientOptions {
  /** Defaults to $GLOVEBOX_URL, and then to a local server. */
  url?: string;
  /** Defaults to $GLOVEBOX_API_KEY. */
  apiKey?: string;
  /** Divides what one key owns among its customers. */
  tenant?: string;
  fetch?: typeof fetch;
}

export interface Call<R extends Route> extends Abortable {
  path?: PathOf<R>;
  query?: QueryOf<R>;
  /** Fields, or JSON that is already text. */
  body?: BodyOf<R> | string;
  content?: Content;
}

export interface ServerEvent {
  event: string;
  data: unknown;
}

/** Sends each request once: a second try could run code twice. */
export class Transport {
  readonly #url: string;
  readonly #headers: Record<string, string> = {};
  readonly #fetch: typeof fetch | undefined;

  constructor(options: ClientOptions) {
    const env = (globalThis as { process?: { env: Record<string, string | undefined> } }).process?.env;
    this.#url = (options.url || env?.GLOVEBOX_URL || "http://127.0.0.1:9385").replace(/\/+$/, "");
    if (!/^https?:\/\/./i.test(this.#url)) {
      throw new TypeError(`the server's URL must look like http://host:port, not ${this.#url}`);
    }
    const key = options.apiKey || env?.GLOVEBOX_API_KEY;
    if (key) this.#headers.Authorization = header("the key", `Bearer ${key}`);
    if (options.tenant) this.#headers["X-Glovebox-Tenant"] = header("the tenant", options.tenant);
    this.#fetch = options.fetch;
  }

  /** Returns the decoded reply. */
  async json<R extends Route>(route: R, call: Call<R>): Promise<ReplyOf<R>> {
    const response = await this.open(route, call);
    return decode(await this.#reaching(response.text(), call.signal)) as ReplyOf<R>;
  }

  /** Makes a request whose reply says nothing. */
  async do<R extends Route>(route: R, call: Call<R>): Promise<void> {
    await this.json(route, call);
  }

  /** Yields server-sent events, of which one named in last must be the last. To stop early is to hang up. */
  async *events<R extends Route>(route: R, call: Call<R>, last: string[]): AsyncGenerator<ServerEvent> {
    const response = await this.open(route, call, "text/event-stream");
    let event = "";
    let final: ServerEvent | undefined;
    for await (const line of this.#lines(response, call.signal)) {
      if (line.startsWith("event:")) event = line.slice(6).trim();
      if (!line.startsWith("data:")) continue;
      const data = decode(line.slice(5));
      if (event === "error") throw new APIError(data as Problem);
      // It is held until the reply has ended, so that the connection can be used again.
      if (last.includes(event)) final = { event, data };
      else yield { event, data };
    }
    if (!final) throw new TransportError("the events from Glovebox ended before the result");
    yield final;
  }

  /** Returns a reply that is a success, with its body unread. */
  async open<R extends Route>(route: R, call: Call<R>, accept = "*/*"): Promise<Response> {
    const [method, template] = route.split(" ") as [string, string];
    const url = this.#url + fill(template, call.path) + search(call.query);
    const json = typeof call.body === "object" ? stringify(call.body) : call.body;
    const type = call.content === undefined ? "application/json" : "application/octet-stream";
    const request: RequestInit & { duplex: "half" } = {
      method,
      headers: { ...this.#headers, Accept: accept, "Content-Type": type },
      body: (json ?? call.content) as BodyInit | undefined,
      duplex: "half",
      redirect: "manual",
      signal: call.signal,
    };
    const response = await this.#reaching((this.#fetch ?? fetch)(url, request), call.signal);
    if (!response.ok) throw refusal(response, await this.#reaching(response.text(), call.signal));
    return response;
  }

  async *#lines(response: Response, signal?: AbortSignal): AsyncGenerator<string> {
    if (!response.body) return;
    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    let line = "";
    try {
      for (;;) {
        const { done, value } = await this.#reaching(reader.read(), signal);
        if (done) return;
        const pieces = decoder.decode(value, { stream: true }).split("\n");
        const rest = pieces.pop() ?? "";
        for (const piece of pieces) {
          yield line + piece;
          line = "";
        }
        line += rest;
      }
    } finally {
      await reader.cancel().catch(() => {}); // it rejects with the error that is already being thrown
    }
  }

  async #reaching<T>(pending: Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await pending;
    } catch (error) {
      signal?.throwIfAborted();
      const { message, cause } = error as Error & { cause?: Error };
      const host = new URL(this.#url).host;
      throw new TransportError(`no answer from Glovebox at ${host}: ${cause?.message || message}`, {
        cause: error,
      });
    }
  }
}

/** Checks a header's value, since fetch's own complaint would quote the key. */
function header(what: string, text: string): string {
  if (/[^ -~]/.test(text)) throw new TypeError(`${what} must be printable ASCII, with no line break`);
  return text;
}

function fill(template: string, values: Record<string, string> = {}): string {
  return template.replace(/{(\w+)}/g, (_, name: string) => {
    const value = values[name] ?? "";
    const parts = name === "path" ? value.replace(/^\.\//, "").split("/") : [value];
    // Dots can't be escaped, and would lead to another route.
    if (parts.some((part) => /^\.{0,2}$/.test(part))) {
      throw new TypeError(`"${value}" can't be an id, or a path within the work directory`);
    }
    return parts.map(encodeURIComponent).join("/");
  });
}

function search(query: object = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, String(each)]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

function decode(text: string): unknown {
  try {
    return text ? parse(text) : undefined;
  } catch (cause) {
    throw new TransportError(`something other than Glovebox answered: ${text.slice(0, 80)}`, { cause });
  }
}

function refusal(response: Response, text: string): APIError {
  const fallback = { title: response.statusText, detail: text.trim().slice(0, 200) }; // for a proxy's
  const isProblem = response.headers.get("Content-Type")?.startsWith("application/problem+json");
  const problem = { ...fallback, ...(isProblem ? (decode(text) as Problem) : {}), status: response.status };
  const wait = response.headers.get("Retry-After") ?? "";
  return new APIError(problem, /^\d+$/.test(wait) ? Number(wait) : undefined);
}
