// The messages that pass between the server and this guest.

export interface RunHeader {
  type: "run";
  mode: "cell" | "function" | "script" | "save" | "restore" | "variables";
  language: string;
  session?: boolean;
  strict?: boolean;
  allowed_imports?: string[] | null;
  env?: Record<string, string> | null;
  /** Like env, but undone when a session's call ends. */
  call_env?: Record<string, string>;
  directory?: string;
  package_paths?: string[] | null;
  proxy?: string;
  stdin?: string;
  args?: string[];
  tools?: Tool[];
  ordered?: boolean;
  code_bytes: number;
  arguments_bytes?: number;
  limits: { result_bytes: number };
}

export interface Tool {
  name: string;
  /** What the code calls it. */
  function: string;
  parameters: string[];
}

export interface Reply {
  type: "reply";
  error?: string;
  id?: string;
  paths?: string[];
  stop?: boolean;
}

export type ServerHeader =
  RunHeader | Reply | { type: "warm"; what: string } | { type: "task"; name: string };

/** A run, with its body taken apart. Arguments and variables are JSON, or empty. */
export interface Job extends RunHeader {
  typescript: boolean;
  code: string;
  arguments: string;
  variables: string;
}

export function readJob(header: RunHeader, body: Buffer): Job {
  const variablesStart = header.code_bytes + (header.arguments_bytes ?? 0);
  return {
    ...header,
    typescript: header.language === "typescript",
    code: body.toString("utf8", 0, header.code_bytes),
    arguments: body.toString("utf8", header.code_bytes, variablesStart),
    variables: body.toString("utf8", variablesStart),
  };
}

export type Denied = "file" | "process" | "network" | "environment" | "import";

export interface GuestError {
  name: string;
  message: string;
  traceback: string;
  line?: number;
  hint?: string;
  denied?: Denied;
}

/** How a run ended: the fields of `done`, and its body as `json`. */
export interface Outcome {
  json?: string;
  result_type?: string;
  error?: GuestError;
  exit_code?: number;
  out_of_memory?: boolean;
}
