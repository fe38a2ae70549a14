import { call, Problem, stream } from "./api";
import { frameIDs } from "./data";
import { byId, make, onSubmit } from "./dom";
import { renderMarkdown } from "./markdown";
import { embed, listReports, type Report } from "./reports";
import { type Asset, download, picture } from "./run";

interface Step {
  index: number;
  status: string;
  title: string;
  input?: string;
  output?: string;
}

interface FollowUp {
  frames?: Record<string, string>;
}

interface Analysis {
  answer: string;
  images: Asset[];
  files: Asset[];
}

const field = (id: string) => byId<HTMLInputElement>(id);
const answer = byId("answer");
let followUp: FollowUp = {};

function continueFrom(next?: FollowUp): void {
  followUp = next ?? {};
  byId("start-over").hidden = !next;
}

function showStep(steps: HTMLElement, { index, status, title, input, output }: Step): void {
  const details = [input, output].map((text) => text && make("pre", {}, text));
  const body = input || output ? make("details", {}, make("summary", {}, title), ...details) : title;
  const item = make("li", { id: `step-${index}`, className: status }, body);
  const earlier = steps.querySelector(`#${item.id}`);
  if (earlier) earlier.replaceWith(item);
  else steps.append(item);
}

function showAnalysis({ answer: text, images, files }: Analysis): void {
  const unplaced = images.filter(({ url }) => !text.includes(url));
  const prose = make("article", {}, ...renderMarkdown(text, images));
  answer.append(prose, ...unplaced.map(picture), ...files.map(download));
}

function underRole() {
  const role = field("role").value.trim();
  if (!role || !field("datasource").value) return {};
  const pairs = [...field("variables").value.matchAll(/([^\s,=]+)\s*=\s*([^,]*)/g)];
  return { role, variables: Object.fromEntries(pairs.map(([, name, value]) => [name, value?.trim()])) };
}

async function ask(signal: AbortSignal, action: string): Promise<void> {
  const request = {
    ...followUp,
    ...underRole(),
    question: field("question").value,
    datasource: field("datasource").value || undefined,
    frames: { ...followUp.frames, ...frameIDs() },
  };
  const steps = answer.appendChild(make("ol", { className: "steps" }));
  const path = action === "analyse" ? "v1/analyses" : "v1/reports/generate";
  const draft = make("article", {});
  let written = "";
  const listeners = {
    step: (step: Step) => showStep(steps, step),
    text: ({ text, replace }: { text: string; replace?: boolean }) => {
      written = replace ? text : written + text;
      answer.appendChild(draft).replaceChildren(...renderMarkdown(written, []));
    },
  };
  let reply: (Analysis | Report) & { follow_up: FollowUp };
  try {
    reply = await stream<typeof reply>(path, request, signal, listeners);
  } catch (error) {
    if (!(error instanceof Problem) || !error.question) throw error;
    continueFrom(error.followUp);
    return showAnalysis({ answer: error.question, images: [], files: [] });
  } finally {
    draft.remove();
  }
  continueFrom(reply.follow_up);
  if ("answer" in reply) return showAnalysis(reply);
  answer.append(...embed(reply));
  await listReports();
}

export async function listDatasources(): Promise<void> {
  const { datasources } = await call<{ datasources: { name: string }[] }>("GET", "v1/datasources");
  const options = datasources.map(({ name }) => new Option(name));
  byId("datasource").replaceChildren(new Option("Uploads only", ""), ...options);
  byId("sources").hidden = datasources.length === 0;
}

export function startQuestions(): void {
  onSubmit(byId("ask"), answer, ask);
  // A conversation belongs to the data and the role that it began with.
  byId("sources").addEventListener("change", () => continueFrom());
  byId("start-over").addEventListener("click", () => {
    continueFrom();
    answer.replaceChildren();
  });
}
