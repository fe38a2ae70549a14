/** The console is an ordinary client of the HTTP API. Paths are relative, so it works behind a prefix. */
import { byId } from "./dom";

const keyItem = "glovebox.key";

/** One reading of an ambiguous file. */
interface Choice {
  option: string;
  value: string;
  example: string;
}

interface ProblemReply {
  status: number;
  detail: string;
  choices?: Choice[];
  question?: string;
  follow_up?: object;
}

export class Problem extends Error {
  readonly status: number;
  readonly choices: Choice[];
  /** What the report agent asks back, and how to reply to it. */
  readonly question: string | undefined;
  readonly followUp: object | undefined;

  constructor({ status, detail, choices = [], question, follow_up }: ProblemReply) {
    super(detail);
    this.status = status;
    this.choices = choices;
    this.question = question;
    this.followUp = follow_up;
  }
}

/** The key lasts as long as the tab. */
export function setKey(key: string): void {
  sessionStorage.setItem(keyItem, key);
}

async function send(method: string, path: string, body?: object, init?: RequestInit): Promise<Response> {
  const headers = new Headers(init?.headers);
  const key = sessionStorage.getItem(keyItem);
  if (key) headers.set("Authorization", `Bearer ${key}`);
  if (body)
    headers.set("Content-Type", body instanceof File ? "application/octet-stream" : "application/json");
  const response = await fetch(path, {
    ...init,
    method,
    headers,
    body: body instanceof File ? body : JSON.stringify(body),
  });
  if (response.status === 401) byId("sign-in").hidden = false;
  if (response.ok) return response;
  throw new Problem(
    await response
      .json()
      .catch(() => ({ status: response.status, detail: `The server answered ${response.status}.` })),
  );
}

export async function call<Reply>(method: string, path: string, body?: object): Promise<Reply> {
  const response = await send(method, path, body);
  return response.status === 204 ? (undefined as Reply) : response.json();
}

export type Listeners = Record<string, (data: never) => void>;

/** Posts a request, hands its events to their listeners, and returns the one that has none: the last. */
export async function stream<Reply>(
  path: string,
  body: object,
  signal: AbortSignal,
  listeners: Listeners,
): Promise<Reply> {
  const response = await send("POST", path, body, { signal, headers: { Accept: "text/event-stream" } });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const events = (pending + chunk.value).split("\n\n");
    pending = events.pop() ?? "";
    for (const event of events) {
      const [, name, json] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];
      if (!name || !json) continue;
      const data = JSON.parse(json);
      if (name === "error") throw new Problem(data);
      const listener = listeners[name];
      if (!listener) return data;
      listener(data as never);
    }
  }
  throw new Error("The connection ended before the answer did.");
}

/** A signed URL by way of this page's own origin, the only one that its policy allows. */
export function local(url: string): string {
  return `.${url.slice(url.lastIndexOf("/content/"))}`;
}
