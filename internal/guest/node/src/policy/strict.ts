// Under the strict policy the kernel answers with a bare errno, which some of
// Node's functions don't even throw. These stand-ins fail first, and say why.
import type * as ChildProcesses from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { Server, Socket } from "node:net";
import { process } from "../host/process";
import { isCalledByUser } from "../javascript/traceback";
import { noteStrictPolicy, strictRefusal } from "./refusal";

const FILE_WRITERS =
  "appendFile copyFile cp mkdir mkdtemp open rename rm rmdir symlink truncate unlink writeFile".split(" ");

type Method = (...args: unknown[]) => unknown;

let isApplied = false;

export function explainStrictPolicy(): void {
  if (isApplied) return;
  isApplied = true;
  noteStrictPolicy();
  explainFileErrors();
  refuseProcesses();
  refuseSockets();
  guardEnvironment();
  syncBuiltinESMExports();
}

/** Rewords the kernel's refusal, for code that catches and prints it. The uncaught are reworded anyway. */
function explainFileErrors(): void {
  const explain = (error: unknown): never => {
    const failure = error as NodeJS.ErrnoException;
    throw failure.code === "EROFS" ? strictRefusal("file", failure.message, failure.code) : error;
  };
  const blocking = fs as unknown as Record<string, Method>;
  const promised = fs.promises as unknown as Record<string, Method>;
  for (const name of FILE_WRITERS) {
    const writeSync = blocking[`${name}Sync`] as Method;
    const write = promised[name] as (...args: unknown[]) => Promise<unknown>;
    blocking[`${name}Sync`] = (...args) => {
      try {
        return writeSync(...args);
      } catch (error) {
        return explain(error);
      }
    };
    promised[name] = (...args) => write(...args).catch(explain);
  }
}

function refuseProcesses(): void {
  const processes = require("node:child_process") as typeof ChildProcesses;
  for (const name of ["exec", "execFile", "execFileSync", "execSync", "fork", "spawn", "spawnSync"]) {
    Reflect.set(processes, name, () => {
      throw strictRefusal("process", name);
    });
  }
}

export function refuseSockets(): void {
  Server.prototype.listen = () => {
    throw strictRefusal("network", "listen");
  };
  Socket.prototype.connect = function (this: Socket) {
    const refusal = strictRefusal("network", "connect");
    Reflect.set(this, "connecting", true); // so that writes wait, instead of failing with an error of their own
    process.nextTick(() => this.destroy(refusal));
    return this;
  };
}

/** Packages may still set a variable, as many do while they load. */
function guardEnvironment(): void {
  const check = (name: string | symbol): void => {
    if (isCalledByUser()) throw strictRefusal("environment", String(name));
  };
  const guarded = new Proxy(process.env, {
    set(target, name, value) {
      check(name);
      return Reflect.set(target, name, value);
    },
    defineProperty(target, name, descriptor) {
      check(name);
      return Reflect.defineProperty(target, name, descriptor);
    },
    deleteProperty(target, name) {
      check(name);
      return Reflect.deleteProperty(target, name);
    },
  });
  Object.defineProperty(process, "env", {
    enumerable: true,
    get: () => guarded,
    set: () => check("process.env"),
  });
}
