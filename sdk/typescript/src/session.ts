/// <reference lib="esnext.disposable" preserve="true" />
import { tolerate } from "./errors.js";
import { idOf } from "./fields.js";
import { Runner } from "./run.js";
import type { Transport } from "./transport.js";
import type { Abortable, Content, Ref, SessionInfo } from "./types.js";

/** A sandbox whose variables, files and frames last from one run to the next. Its runs take turns. */
export class Session extends Runner {
  readonly id: string;
  readonly #transport: Transport;

  constructor(transport: Transport, id: string) {
    super(transport, idOf(id));
    this.id = id;
    this.#transport = transport;
  }

  /** Describes it, without waking it. */
  info(options?: Abortable): Promise<SessionInfo> {
    return this.#transport.json("GET /v1/sessions/{id}", this.#call(options));
  }

  /** Stops the code that is running, and keeps the variables. */
  interrupt(options?: Abortable): Promise<void> {
    return this.#transport.do("POST /v1/sessions/{id}/interrupt", this.#call(options));
  }

  /** Saves it now, and frees its memory until its next call. */
  sleep(options?: Abortable): Promise<void> {
    return this.#transport.do("POST /v1/sessions/{id}/sleep", this.#call(options));
  }

  /** Starts an independent session with a copy of the variables, files and frames. */
  async branch(options?: Abortable): Promise<Session> {
    const { id } = await this.#transport.json("POST /v1/sessions/{id}/branch", this.#call(options));
    return new Session(this.#transport, id);
  }

  /** Marks the variables and files as they are now. */
  checkpoint(options?: Abortable) {
    return this.#transport.json("POST /v1/sessions/{id}/checkpoints", this.#call(options));
  }

  /** Lists the checkpoints, the oldest first. */
  async checkpoints(options?: Abortable) {
    return (await this.#transport.json("GET /v1/sessions/{id}/checkpoints", this.#call(options))).checkpoints;
  }

  /** Returns the variables and files to a checkpoint, which stays for another time. */
  rollback(checkpoint: Ref, options?: Abortable): Promise<void> {
    const body = { checkpoint: idOf(checkpoint) };
    return this.#transport.do("POST /v1/sessions/{id}/rollback", { ...this.#call(options), body });
  }

  /** Frees what only that checkpoint needed. */
  deleteCheckpoint(checkpoint: Ref, options?: Abortable): Promise<void> {
    const path = { id: this.id, checkpoint: idOf(checkpoint) };
    return this.#transport.do("DELETE /v1/sessions/{id}/checkpoints/{checkpoint}", { ...options, path });
  }

  /** Lists the variables of a language, by default the session's own. */
  async variables({ language, ...options }: Abortable & { language?: string } = {}) {
    const call = { ...this.#call(options), query: { language } };
    return (await this.#transport.json("GET /v1/sessions/{id}/variables", call)).variables;
  }

  /** Lists the files of the work directory. */
  async files(options?: Abortable) {
    return (await this.#transport.json("GET /v1/sessions/{id}/files", this.#call(options))).files;
  }

  writeFile(name: string, content: Content, options?: Abortable) {
    return this.#transport.json("PUT /v1/sessions/{id}/files/{path}", {
      ...this.#file(name, options),
      content,
    });
  }

  /** Returns a file as a Response, to read or to pass on. */
  openFile(name: string, options?: Abortable): Promise<Response> {
    return this.#transport.open("GET /v1/sessions/{id}/files/{path}", this.#file(name, options));
  }

  deleteFile(name: string, options?: Abortable): Promise<void> {
    return this.#transport.do("DELETE /v1/sessions/{id}/files/{path}", this.#file(name, options));
  }

  /** Ends it, as `await using` also does. The frames, images and files that it made stay. */
  close(options?: Abortable): Promise<void> {
    return this.#transport.do("DELETE /v1/sessions/{id}", this.#call(options)).catch(tolerate(404));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #call(options?: Abortable) {
    return { path: { id: this.id }, signal: options?.signal };
  }

  #file(path: string, options?: Abortable) {
    return { path: { id: this.id, path }, signal: options?.signal };
  }
}
