import type { Problem } from "./types.js";

/** The base of this package's errors. A failure of the code is none: it is part of its Execution. */
export class GloveboxError extends Error {
  override name = "GloveboxError";
}

/** The server could not be reached, or its reply was cut short. */
export class TransportError extends GloveboxError {
  override name = "TransportError";
}

/** The server refused the request. */
export class APIError extends GloveboxError {
  override name = "APIError";
  readonly status: number;
  /** The RFC 9457 reply, with a file's `choices`, a report's `diagnostics` or an agent's `question`. */
  readonly problem: Problem;
  /** How many seconds a busy server asks to be left alone. */
  readonly retryAfter: number | undefined;

  constructor(problem: Problem, retryAfter?: number) {
    super(`${problem.detail || problem.title || "no reason given"} (HTTP ${problem.status})`);
    this.status = problem.status;
    this.problem = problem;
    this.retryAfter = retryAfter;
  }
}

/** Returns a handler that passes over a refusal with that status, and throws anything else. */
export function tolerate(status: number): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof APIError && error.status === status)) throw error;
  };
}
