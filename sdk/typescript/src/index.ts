/**
 * The TypeScript client of Glovebox, a sandbox for model-written code.
 *
 * A failure of the code is part of its Execution. An exception means that the request was
 * refused (APIError) or that the server could not be reached (TransportError).
 */
export type { QuestionOptions, ReportQuestionOptions } from "./agents.js";
export * from "./client.js";
export { APIError, GloveboxError, TransportError } from "./errors.js";
export type { Files } from "./fields.js";
export { parse, stringify } from "./json.js";
export { type Callbacks, type Following, type Inputs, type Polling, Run, type RunEvent } from "./run.js";
export { Session } from "./session.js";
export type { CallResult, Tool, ToolFunction, Tools } from "./tools.js";
export type { ClientOptions } from "./transport.js";
export type * from "./types.js";
export { type UploadOptions, Workspace } from "./workspace.js";
