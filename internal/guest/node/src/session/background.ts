// Knows which cell started each piece of asynchronous work, so that what a cell
// leaves behind can neither print into a later call nor hold it up.
import { AsyncLocalStorage, createHook } from "node:async_hooks";
import { clearImmediate, clearTimeout } from "node:timers";
import { process } from "../host/process";

interface Resource {
  unref?: () => void;
  _destroyed?: boolean;
  _onImmediate?: (() => void) | null;
}

const context = new AsyncLocalStorage<Work | undefined>();

/** The timers, sockets, processes and threads of one cell. */
export class Work {
  ended = false;
  cancelled = false;
  private readonly resources = new Map<Resource, string>();
  private sweepAt = 1024;

  /** The owner of the code that is running. */
  static current(): Work | undefined {
    return context.getStore();
  }

  static startTracking(): void {
    createHook({
      init(_id, type, _trigger, resource: Resource) {
        if (type === "PROMISE" || !resource.unref) return;
        const owner = Work.current();
        if (owner) owner.add(resource, type);
        else if (type === "TCPWRAP") release(resource); // accepted by a server, which is waited for in its place
      },
    }).enable();
  }

  /** Runs the runner's own code, which belongs to no cell. */
  static unowned<T>(code: () => T): T {
    return context.run(undefined, code);
  }

  own<T>(code: () => T): T {
    return context.run(this, code);
  }

  /** Lets what is left go on, without keeping the event loop alive. */
  end(): void {
    this.ended = true;
    for (const resource of this.resources.keys()) resource.unref?.();
    this.sweep();
  }

  cancel(): void {
    this.cancelled = true;
    for (const [resource, type] of this.resources) {
      if (type === "Timeout") clearTimeout(resource as NodeJS.Timeout);
      else if (type === "Immediate") cancelImmediate(resource);
      else continue;
      this.resources.delete(resource);
    }
  }

  private add(resource: Resource, type: string): void {
    if (this.ended) release(resource);
    this.resources.set(resource, type);
    if (this.resources.size > this.sweepAt) this.sweep();
  }

  private sweep(): void {
    for (const resource of this.resources.keys()) if (resource._destroyed) this.resources.delete(resource);
    this.sweepAt = Math.max(this.sweepAt, 2 * this.resources.size);
  }
}

function release(resource: Resource): void {
  // Not at once: a native handle is still being constructed.
  process.nextTick(() => resource.unref?.());
}

function cancelImmediate(immediate: Resource): void {
  const isRunning = immediate._destroyed && immediate._onImmediate;
  // After the unwinding Node resumes its queue at this one, and can't if it looks finished.
  if (isRunning) Object.assign(immediate, { _destroyed: false, _onImmediate() {} });
  else clearImmediate(immediate as NodeJS.Immediate);
}
