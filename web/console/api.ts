/** The console is an ordinary client of the HTTP API. Paths are relative, so it works behind a prefix. */
import { askForKey, storedKey } from "./key";
import type { Choice } from "./types";

export class Problem extends Error {
  readonly status: number;
  readonly choices: Choice[];

  constructor({ status, detail, choices = [] }: { status: number; detail: string; choices?: Choice[] }) {
    super(detail);
    this.status = status;
    this.choices = choices;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof Problem && statuses.includes(error.status);
}

function unreachable(): never {
  throw new Error("The server can't be reached.");
}

export async function send(
  method: string,
  path: string,
  body?: object,
  init?: RequestInit,
): Promise<Response> {
  const headers = new Headers(init?.headers);
  const key = storedKey();
  if (key) headers.set("Authorization", `Bearer ${key}`);
  const isFile = body instanceof File;
  if (body) headers.set("Content-Type", isFile ? "application/octet-stream" : "application/json");
  const request = { ...init, method, headers, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(path, request).catch(unreachable);
  if (response.ok) return response;
  const { status } = response;
  if (status === 401 && key === storedKey()) askForKey();
  const problem = await response.json().catch(() => null); // a proxy's page is no JSON
  throw new Problem({ detail: `The server answered ${status}.`, ...problem, status });
}

export async function call<Reply>(method: string, path: string, body?: object): Promise<Reply> {
  return (await send(method, path, body)).json();
}

/** Deletes something, unless it is already gone. */
export async function remove(path: string): Promise<void> {
  await send("DELETE", path).catch((error) => {
    if (!hasStatus(error, 404)) throw error;
  });
}

/** By an event's name, what takes its data: parsed, and as it came. */
export type Listeners = Record<string, (data: never, json: string) => void>;

/** Posts a request, and hands its events to their listeners, up to the one named `last`. */
export async function stream(
  path: string,
  body: object,
  { signal, last }: { signal: AbortSignal; last: string },
  listeners: Listeners,
): Promise<void> {
  const response = await send("POST", path, body, { signal, headers: { Accept: "text/event-stream" } });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const read = async () => (await reader?.read().catch(() => undefined))?.value;
  let pending = "";
  for (let chunk = await read(); chunk !== undefined; chunk = await read()) {
    const events = (pending + chunk).split("\n\n");
    pending = events.pop() ?? "";
    for (const event of events) {
      const [, name, json] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];
      if (!name || !json) continue;
      const data = JSON.parse(json);
      if (name === "error") throw new Problem(data);
      listeners[name]?.(data as never, json);
      if (name === last) return;
    }
  }
  throw new Error("The connection ended before the answer did.");
}
