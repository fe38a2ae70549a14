// Describes a failure so that a model can repair its code.
import { inspect, types } from "node:util";
import { CompileError, LINE_BREAK, type Source } from "../compile/source";
import type { GuestError, Outcome } from "../host/protocol";
import { findRefusal } from "../policy/refusal";
import { type Frame, readFrames, userFrame } from "./traceback";

const MAX_MESSAGE_CHARS = 8000;
const MAX_TRACEBACK_CHARS = 16_000;
const MAX_CAUSES = 5;
const OUT_OF_MEMORY = /^Array buffer allocation failed|JS heap out of memory/;

/** Describes anything that was thrown. If its stack has no line of the user's, `reached` is used. */
export function describe(thrown: unknown, source?: Source, reached?: number): Outcome {
  try {
    return describeError(thrown, source, reached);
  } catch {
    return failure("Error", "the code threw a value that can't be read", []); // its getters throw
  }
}

/** Describes an end that was not an exception. */
export function describeStop(
  name: string,
  message: string,
  stack: string,
  source: Source,
  reached?: number,
): Outcome {
  return failure(name, message, withFallback(readFrames(stack), source, reached));
}

function describeError(thrown: unknown, source?: Source, reached?: number): Outcome {
  if (thrown instanceof CompileError && source) return describeSyntax(thrown, source);
  if (!isError(thrown)) {
    return failure(
      "Error",
      typeof thrown === "string" ? thrown : inspect(thrown),
      withFallback([], source, reached),
    );
  }
  const causes = causesOf(thrown);
  const refusal = findRefusal([thrown, ...causes]);
  const outcome = failure(
    nameOf(thrown),
    refusal?.message ?? messageOf(thrown),
    withFallback(framesOf(thrown), source, reached),
  );
  for (const cause of causes.filter(({ message }) => !outcome.error.message.includes(message))) {
    outcome.error.traceback += `\nCaused by ${format(nameOf(cause), messageOf(cause), framesOf(cause))}`;
  }
  outcome.error.traceback = outcome.error.traceback.slice(0, MAX_TRACEBACK_CHARS);
  if (refusal) {
    Object.assign(outcome.error, { denied: refusal.denied, hint: refusal.hint });
    outcome.error.traceback += `\nHint: ${refusal.hint}`;
  }
  return OUT_OF_MEMORY.test(outcome.error.message) ? { ...outcome, out_of_memory: true } : outcome;
}

function describeSyntax({ message, line, column }: CompileError, source: Source): Outcome {
  const lines = source.original.trimEnd().split(LINE_BREAK);
  const frame = userFrame(source, Math.min(line, lines.length)); // an unexpected end is past the last line
  const indent = lines[line - 1]?.search(/\S/) ?? -1;
  if (column !== undefined && indent >= 0 && column >= indent && column - indent < 200) {
    frame.text += `\n        ${" ".repeat(column - indent)}^`;
  }
  return failure("SyntaxError", message, [frame]);
}

function failure(name: string, fullMessage: string, frames: Frame[]): Outcome & { error: GuestError } {
  const message =
    fullMessage.length > MAX_MESSAGE_CHARS
      ? `${fullMessage.slice(0, MAX_MESSAGE_CHARS)}… (cut)`
      : fullMessage;
  const traceback = format(name, message, frames).slice(0, MAX_TRACEBACK_CHARS);
  return {
    error: { name, message, traceback, line: frames.find((frame) => frame.source)?.line },
    exit_code: 1,
  };
}

function format(name: string, message: string, frames: Frame[]): string {
  return [`${name}: ${message}`, ...frames.map((frame) => frame.text)].join("\n");
}

function withFallback(frames: Frame[], source?: Source, reached?: number): Frame[] {
  if (!source || reached === undefined || frames.some((frame) => frame.source)) return frames;
  return [...frames, userFrame(source, source.originalLine(reached))];
}

function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}

function nameOf(error: Error): string {
  // A subclass that sets no name still has its own.
  const isUnnamed = error.name === "Error" && !("code" in error);
  return String((isUnnamed && error.constructor?.name) || error.name).slice(0, 200);
}

function messageOf(error: Error): string {
  return String(error.message).replace(/\nRequire stack:\n- \/work\/\.[^\n]*$/, "");
}

function framesOf(error: Error): Frame[] {
  // A message can quote another process's stack.
  return readFrames(String(error.stack).replace(error.message, ""));
}

function causesOf(error: Error): Error[] {
  const chain = [error];
  for (const { cause, errors } of chain as Partial<AggregateError>[]) {
    const direct: unknown[] = [cause, ...(Array.isArray(errors) ? errors : [])];
    for (const next of direct) {
      if (isError(next) && !chain.includes(next) && chain.length <= MAX_CAUSES) chain.push(next);
    }
  }
  return chain.slice(1);
}
