import { ask, type QuestionOptions, type ReportQuestionOptions } from "./agents.js";
import type { QueryOf } from "./routes.js";
import type { Transport } from "./transport.js";
import type { Abortable, Analysis, Content, GeneratedReport, ToolResult, WorkspaceInfo } from "./types.js";

/** What settles an ambiguous table. With `tables: false`, it is kept only as a file. */
export type UploadOptions = QueryOf<"PUT /v1/workspaces/{id}/files/{path}"> & Abortable;

/** A conversation that the server keeps: each question sees the files, frames and answers before it. */
export class Workspace {
  readonly id: string;
  readonly #transport: Transport;

  constructor(transport: Transport, id: string) {
    this.id = id;
    this.#transport = transport;
  }

  /** Returns its frames, files and turns, with newly signed URLs. */
  info({ signal }: Abortable = {}): Promise<WorkspaceInfo> {
    return this.#transport.json("GET /v1/workspaces/{id}", { path: { id: this.id }, signal });
  }

  /** Stores a file for its code to open. A table also becomes frames: sales.csv is df_sales. */
  writeFile(name: string, content: Content, { signal, ...query }: UploadOptions = {}) {
    const path = { id: this.id, path: name };
    return this.#transport.json("PUT /v1/workspaces/{id}/files/{path}", { path, query, content, signal });
  }

  /** Returns a file as a Response, to read or to pass on. */
  openFile(name: string, { signal }: Abortable = {}): Promise<Response> {
    const path = { id: this.id, path: name };
    return this.#transport.open("GET /v1/workspaces/{id}/files/{path}", { path, signal });
  }

  /** Removes a file, and the frames that it became. */
  deleteFile(name: string, { signal }: Abortable = {}): Promise<void> {
    const path = { id: this.id, path: name };
    return this.#transport.do("DELETE /v1/workspaces/{id}/files/{path}", { path, signal });
  }

  /** Has the server's model answer in Markdown. */
  analyze(question: string, options?: QuestionOptions): Promise<Analysis> {
    return ask(this.#transport, "POST /v1/analyses", question, { ...options, workspace: this.id });
  }

  /** Has the server's model answer with a verified report. */
  generateReport(question: string, options?: ReportQuestionOptions): Promise<GeneratedReport> {
    return ask(this.#transport, "POST /v1/reports/generate", question, { ...options, workspace: this.id });
  }

  /** Calls one of `Client.tools` here, with the arguments that your own model wrote. */
  callTool(name: string, args: string | Record<string, unknown>, options?: Abortable): Promise<ToolResult> {
    const call = { path: { name }, query: { workspace: this.id }, body: args, signal: options?.signal };
    return this.#transport.json("POST /v1/tools/{name}", call);
  }

  /** Removes its turns, session, uploads and their frames. With `purge`, all that it made goes too. */
  delete({ signal, purge }: Abortable & { purge?: boolean } = {}): Promise<void> {
    return this.#transport.do("DELETE /v1/workspaces/{id}", {
      path: { id: this.id },
      query: { purge },
      signal,
    });
  }
}
