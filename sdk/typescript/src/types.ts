// Names for the API's replies. They are plain data, with the API's own field names.
import type { components } from "./openapi.js";
import type { ReplyOf } from "./routes.js";

type Schemas = components["schemas"];

export type Execution = Schemas["Execution"];
export type Image = Execution["images"][number];
export type Display = Execution["displays"][number];
export type Frame = Execution["frames"][number];
export type PendingRun = Schemas["PendingRun"];
export type ToolCall = NonNullable<PendingRun["calls"]>[number];
export type Problem = Schemas["Problem"];

export type Asset = ReplyOf<"GET /v1/assets/{id}">;
export type SessionInfo = ReplyOf<"GET /v1/sessions/{id}">;
export type WorkspaceInfo = ReplyOf<"GET /v1/workspaces/{id}">;
export type Table = ReplyOf<"GET /v1/datasources/{name}/tables/{table}">;
export type Report = ReplyOf<"GET /v1/reports/{id}">;
export type GeneratedReport = ReplyOf<"POST /v1/reports/generate">;
export type Analysis = ReplyOf<"POST /v1/analyses">;
export type Step = Analysis["steps"][number];
export type ToolResult = ReplyOf<"POST /v1/tools/{name}">;

/** Something stored, or its id. */
export type Ref = string | { id: string };

/** Stored frames, by the names that code and SQL use. */
export type Frames = Record<string, Ref>;

/** The content of an upload. A stream or a Blob is sent as it is read. */
export type Content = string | ArrayBuffer | ArrayBufferView | Blob | ReadableStream<Uint8Array>;

export interface Abortable {
  /** Aborting a call stops its code, unless that runs in the background. */
  signal?: AbortSignal;
}

export interface Paging extends Abortable {
  limit?: number;
  /** The `next_cursor` of the page before. */
  cursor?: string | null;
}

/** A role and its variables decide which tables, columns and rows exist. */
export interface Role extends Abortable {
  role?: string;
  variables?: Record<string, unknown>;
}
