import { ask, type QuestionOptions, type ReportQuestionOptions } from "./agents.js";
import { frameIds, idOf, roleQuery } from "./fields.js";
import type { BodyOf, QueryOf } from "./routes.js";
import { Run, Runner } from "./run.js";
import { Session } from "./session.js";
import { type ClientOptions, Transport } from "./transport.js";
import type {
  Abortable,
  Analysis,
  Asset,
  Content,
  Frames,
  GeneratedReport,
  Paging,
  Ref,
  Report,
  Role,
  Table,
  ToolResult,
} from "./types.js";
import { Workspace } from "./workspace.js";

type WithFrames<Body, Given extends string = never> = Omit<Body, Given | "frames"> &
  Abortable & { frames?: Frames };

export type SessionOptions = BodyOf<"POST /v1/sessions"> & Abortable;
export type FileOptions = Omit<QueryOf<"POST /v1/frames">, "name"> & Abortable;
export type QueryOptions = WithFrames<BodyOf<"POST /v1/datasources/{name}/query">, "sql">;
export type ReportOptions = WithFrames<BodyOf<"POST /v1/reports">, "code">;
export type WorkspaceOptions = WithFrames<BodyOf<"POST /v1/workspaces">>;
export type ToolOptions = Role & { workspace?: string; datasource?: string; frames?: Frames };

export interface RowOptions extends Abortable {
  offset?: number;
  max_rows?: number;
}

/** Calls one server as one owner. It holds no connections of its own, so make as many as you like. */
export class Client extends Runner {
  readonly #transport: Transport;

  constructor(options: ClientOptions = {}) {
    const transport = new Transport(options);
    super(transport);
    this.#transport = transport;
  }

  // Runs and sessions

  /** Returns a handle on a background run. */
  attachRun(id: string): Run {
    return new Run(this.#transport, id);
  }

  /** Starts a session. Close it, or it lives until its idle timeout. */
  async session({ signal, ...body }: SessionOptions = {}): Promise<Session> {
    return this.attach((await this.#transport.json("POST /v1/sessions", { body, signal })).id);
  }

  /** Returns a handle on an existing session. */
  attach(id: string): Session {
    return new Session(this.#transport, id);
  }

  sessions({ signal, ...query }: Paging = {}) {
    return this.#transport.json("GET /v1/sessions", { query, signal });
  }

  // Frames, images and files

  /** Stores a CSV, Excel, JSON, Parquet or Arrow file as frames. An ambiguous one is refused with `choices`. */
  upload(name: string, content: Content, { signal, ...options }: FileOptions = {}) {
    return this.#transport.json("POST /v1/frames", { query: { ...options, name }, content, signal });
  }

  /** Fetches a frame as a list of rows. */
  records(frame: Ref, { signal, ...query }: RowOptions = {}): Promise<Record<string, unknown>[]> {
    return this.#transport.json("GET /v1/frames/{id}", { path: { id: idOf(frame) }, query, signal });
  }

  /** Returns a frame as a Response, to read or to pass on. */
  openFrame(
    frame: Ref,
    format: "json" | "csv" | "xlsx" | "arrow" | "parquet",
    { signal, ...rows }: RowOptions = {},
  ): Promise<Response> {
    const call = { path: { id: idOf(frame) }, query: { ...rows, format }, signal };
    return this.#transport.open("GET /v1/frames/{id}", call);
  }

  frames({ signal, ...query }: Paging = {}) {
    return this.#transport.json("GET /v1/frames", { query, signal });
  }

  deleteFrame(frame: Ref, options?: Abortable): Promise<void> {
    return this.#transport.do("DELETE /v1/frames/{id}", about(frame, options));
  }

  /** Describes an image or a file, with a newly signed URL, which `fetch` reads with no key. */
  asset(asset: Ref, options?: Abortable): Promise<Asset> {
    return this.#transport.json("GET /v1/assets/{id}", about(asset, options));
  }

  assets({ signal, ...query }: Paging = {}) {
    return this.#transport.json("GET /v1/assets", { query, signal });
  }

  deleteAsset(asset: Ref, options?: Abortable): Promise<void> {
    return this.#transport.do("DELETE /v1/assets/{id}", about(asset, options));
  }

  // Datasources

  async datasources({ signal }: Abortable = {}) {
    return (await this.#transport.json("GET /v1/datasources", { signal })).datasources;
  }

  /** Lists a datasource's tables and their columns. */
  catalogue(name: string, role: Role = {}) {
    const call = { path: { name }, query: roleQuery(role), signal: role.signal };
    return this.#transport.json("GET /v1/datasources/{name}/tables", call);
  }

  /** Describes a table, with sample values. */
  table(name: string, table: string, role: Role = {}): Promise<Table> {
    const call = { path: { name, table }, query: roleQuery(role), signal: role.signal };
    return this.#transport.json("GET /v1/datasources/{name}/tables/{table}", call);
  }

  /** Finds tables by names, descriptions and values, the best first. */
  async search(name: string, words: string, role: Role = {}) {
    const call = { path: { name }, query: { ...roleQuery(role), q: words }, signal: role.signal };
    return (await this.#transport.json("GET /v1/datasources/{name}/search", call)).matches;
  }

  /** Runs read-only SQL on a datasource, and stores the result as a frame. */
  query(name: string, sql: string, { signal, frames, ...fields }: QueryOptions = {}) {
    const body = { ...fields, sql, frames: frameIds(frames) };
    return this.#transport.json("POST /v1/datasources/{name}/query", { path: { name }, body, signal });
  }

  // Reports and agents

  /** Verifies a React component and stores the report. A faulty one is refused with `diagnostics`. */
  createReport(code: string, { signal, frames, ...look }: ReportOptions = {}): Promise<Report> {
    return this.#transport.json("POST /v1/reports", {
      body: { ...look, code, frames: frameIds(frames) },
      signal,
    });
  }

  /** Returns a stored report, with its source and a newly signed URL. */
  report(report: Ref, options?: Abortable): Promise<Report> {
    return this.#transport.json("GET /v1/reports/{id}", about(report, options));
  }

  reports({ signal, ...query }: Paging = {}) {
    return this.#transport.json("GET /v1/reports", { query, signal });
  }

  /** Returns a report as the server's Chromium draws it. */
  exportReport(report: Ref, format: "pdf" | "png", options?: Abortable): Promise<Response> {
    return this.#transport.open("GET /v1/reports/{id}/export", {
      ...about(report, options),
      query: { format },
    });
  }

  /** Makes a new report of the same code, over its SQL run again under the same role. */
  refreshReport(report: Ref, options?: Abortable): Promise<Report> {
    return this.#transport.json("POST /v1/reports/{id}/refresh", about(report, options));
  }

  deleteReport(report: Ref, options?: Abortable): Promise<void> {
    return this.#transport.do("DELETE /v1/reports/{id}", about(report, options));
  }

  /** Has the server's model answer with a verified report. */
  generateReport(question: string, options: ReportQuestionOptions = {}): Promise<GeneratedReport> {
    return ask(this.#transport, "POST /v1/reports/generate", question, options);
  }

  /** Has the server's model answer in Markdown, with its charts, frames and code. */
  analyze(question: string, options: QuestionOptions = {}): Promise<Analysis> {
    return ask(this.#transport, "POST /v1/analyses", question, options);
  }

  // Workspaces, and tools for a model of your own

  /** Opens the workspace of that id, such as a chat's, and makes it if need be. With no id, makes one. */
  async workspace(id?: string, { signal, frames, ...fields }: WorkspaceOptions = {}): Promise<Workspace> {
    const call = { body: { ...fields, frames: frameIds(frames) }, signal };
    const made = await (id === undefined
      ? this.#transport.json("POST /v1/workspaces", call)
      : this.#transport.json("PUT /v1/workspaces/{id}", { ...call, path: { id } }));
    return this.attachWorkspace(made.id);
  }

  /** Returns a handle on an existing workspace. */
  attachWorkspace(id: string): Workspace {
    return new Workspace(this.#transport, id);
  }

  workspaces({ signal, ...query }: Paging = {}) {
    return this.#transport.json("GET /v1/workspaces", { query, signal });
  }

  /** Defines the server's tools, as a chat completion request takes them. */
  async tools({ signal }: Abortable = {}) {
    return (await this.#transport.json("GET /v1/tools", { signal })).tools;
  }

  /** Calls one of `tools` with a model's arguments. Without a workspace, the call starts one. */
  callTool(
    name: string,
    args: string | Record<string, unknown>,
    options: ToolOptions = {},
  ): Promise<ToolResult> {
    const frame = Object.entries(frameIds(options.frames) ?? {}).map((pair) => pair.join("="));
    const { workspace, datasource } = options;
    const query = { ...roleQuery(options), workspace, datasource, frame };
    return this.#transport.json("POST /v1/tools/{name}", {
      path: { name },
      query,
      body: args,
      signal: options.signal,
    });
  }

  // The server

  /** Returns the server's version, limits, runtimes and layers of isolation. */
  info({ signal }: Abortable = {}) {
    return this.#transport.json("GET /v1/info", { signal });
  }

  /** Removes all that a tenant of this key owns. */
  deleteTenant(tenant: string, options?: Abortable): Promise<void> {
    return this.#transport.do("DELETE /v1/tenants/{id}", about(tenant, options));
  }
}

function about(stored: Ref, options?: Abortable) {
  return { path: { id: idOf(stored) }, signal: options?.signal };
}
