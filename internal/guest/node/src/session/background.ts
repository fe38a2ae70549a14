// Knows which cell started each piece of asynchronous work, so that what a cell
// leaves behind can neither print into a later call nor hold it up.
import { AsyncLocalStorage, createHook } from "node:async_hooks";
import { clearImmediate, clearTimeout } from "node:timers";

interface Resource {
  unref?: () => void;
  _destroyed?: boolean;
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
        if (type !== "PROMISE" && resource.unref) Work.current()?.add(resource, type);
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
      if (type === "Immediate") clearImmediate(resource as NodeJS.Immediate);
    }
  }

  private add(resource: Resource, type: string): void {
    // Only timers: a native handle is still being constructed.
    if (this.ended && (type === "Timeout" || type === "Immediate")) resource.unref?.();
    this.resources.set(resource, type);
    if (this.resources.size > this.sweepAt) this.sweep();
  }

  private sweep(): void {
    for (const resource of this.resources.keys()) if (resource._destroyed) this.resources.delete(resource);
    this.sweepAt = Math.max(this.sweepAt, 2 * this.resources.size);
  }
}
