// Questions to the report and analysis agents.
import { frameIds } from "./fields.js";
import type { BodyOf, ReplyOf } from "./routes.js";
import type { Transport } from "./transport.js";
import type { Abortable, Analysis, Frames, Step } from "./types.js";

const lastEvents = { "POST /v1/analyses": "analysis", "POST /v1/reports/generate": "report" };
type AgentRoute = keyof typeof lastEvents;

interface Asking extends Abortable {
  frames?: Frames;
  /** The `follow_up` of an answer, or of a problem in which the agent asked a `question` back. */
  after?: Analysis["follow_up"];
  /** Sees each step as it starts and as it ends. */
  onStep?: (step: Step) => unknown;
  /** Is given all of an analysis's answer so far, each time that it changes. */
  onText?: (text: string) => unknown;
}

type OptionsOf<R extends AgentRoute> = Omit<BodyOf<R>, "question" | "frames"> & Asking;
export type QuestionOptions = OptionsOf<"POST /v1/analyses">;
export type ReportQuestionOptions = OptionsOf<"POST /v1/reports/generate">;

export async function ask<R extends AgentRoute>(
  transport: Transport,
  route: R,
  question: string,
  { signal, frames, after, onStep, onText, ...fields }: QuestionOptions,
): Promise<ReplyOf<R>> {
  const body = { ...after, ...fields, question, frames: { ...after?.frames, ...frameIds(frames) } };
  let written = "";
  let reply: unknown;
  for await (const { event, data } of transport.events<AgentRoute>(route, { body, signal }, [
    lastEvents[route],
  ])) {
    if (event === "step") await onStep?.(data as Step);
    if (event === "text") {
      const { text, replace } = data as { text: string; replace?: boolean };
      written = replace ? text : written + text;
      await onText?.(written);
    }
    reply = data;
  }
  return reply as ReplyOf<R>;
}
