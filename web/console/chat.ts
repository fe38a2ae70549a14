/** A chat is a workspace. The server holds all of it but what is still being typed, uploaded or answered. */
import { call, hasStatus } from "./api";
import { make } from "./dom";
import { chosenSource } from "./sources";
import type { Kind, Workspace } from "./types";

/** A question that this tab is asking. */
export interface LiveTurn {
  question: string;
  element: HTMLElement;
  stop: AbortController;
}

const pollMilliseconds = 2000;
const listeners: (() => void)[] = [];
const chats = new Map<string, Chat>();

export class Chat {
  workspace: Workspace | undefined;
  /** Why the workspace could not be read. */
  problem: unknown;
  live: LiveTurn | undefined;
  draft = "";
  /** What the reader has chosen to ask for, if anything. */
  kind: Kind | undefined;
  /** Uploads that are under way or wait for a choice, and refusals. */
  readonly notices = make("div", {});
  /** Settles when the uploads so far have. */
  uploads: Promise<unknown> = Promise.resolve();
  #making: Promise<Workspace> | undefined;
  #readings = 0;
  #poll: ReturnType<typeof setTimeout> | undefined;

  /** A new chat has no id until something is put in it. */
  constructor(public id = "") {}

  get path(): string {
    return `v1/workspaces/${encodeURIComponent(this.id)}`;
  }

  async ensureWorkspace(): Promise<void> {
    if (this.id) return;
    this.#making ??= call<Workspace>("POST", "v1/workspaces", chosenSource());
    this.workspace = await this.#making.finally(() => {
      this.#making = undefined;
    });
    this.id = this.workspace.id;
    chats.set(this.id, this).delete("");
    if (this === current) history.replaceState(null, "", addressOf(this.id));
    announce();
  }

  /** Reads the workspace again, and goes on doing so while another tab asks or the server is away. */
  async refresh(beforeShowing?: () => void): Promise<void> {
    const reading = ++this.#readings;
    try {
      const workspace = this.id ? await call<Workspace>("GET", this.path) : undefined;
      if (reading === this.#readings || beforeShowing)
        [this.workspace, this.problem] = [workspace, undefined];
    } catch (error) {
      if (reading === this.#readings) this.problem = error;
      if (hasStatus(error, 404)) this.workspace = undefined;
    }
    beforeShowing?.();
    announce();
    clearTimeout(this.#poll);
    const waits = this.problem
      ? !hasStatus(this.problem, 401, 403, 404, 422)
      : !this.live && this.workspace?.turns.some(({ status }) => status === "running");
    if (waits && this === current) this.#poll = setTimeout(() => void this.refresh(), pollMilliseconds);
  }
}

export let current = new Chat();

export const addressOf = (id: string) => (id ? `#${new URLSearchParams({ workspace: id })}` : "#");

/** Shows the chat that the page's address names. */
export function openChat(): Promise<void> {
  const id = new URLSearchParams(location.hash.slice(1)).get("workspace") ?? "";
  current = chats.get(id) ?? new Chat(id);
  chats.set(id, current);
  announce();
  return current.refresh();
}

export const isAsking = () => [...chats.values()].some(({ live }) => live);

export function onChange(listener: () => void): void {
  listeners.push(listener);
}

export function announce(): void {
  for (const listener of listeners) listener();
}
