import { keepOrder } from "../host/output";
import { process } from "../host/process";
import type { Job } from "../host/protocol";
import { openStdin } from "../host/stdin";
import type * as Network from "../policy/network";
import type * as Strict from "../policy/strict";
import { addPackagePaths } from "./packages";

const MAY_CONNECT = /require|import|fetch|WebSocket|getBuiltinModule/;

const environment = process.env; // the real one, which the strict policy hides
let beforeCall: [name: string, value: string | undefined][] = [];

/** Sets the process up as a job asks. */
export function applySettings(job: Job): void {
  Object.assign(environment, job.env);
  beforeCall = Object.keys(job.call_env ?? {}).map((name) => [name, environment[name]]);
  Object.assign(environment, job.call_env);
  if (job.directory) process.chdir(job.directory);
  openStdin(job.stdin);
  keepOrder(job.ordered ?? false);
  addPackagePaths(job.package_paths ?? []);
  // Without a proxy, routing only finds better words for the kernel's refusal.
  if (job.proxy || job.session || job.strict || MAY_CONNECT.test(job.code)) {
    (require("../policy/network") as typeof Network).routeConnections(job.proxy);
  }
  if (job.strict) (require("../policy/strict") as typeof Strict).explainStrictPolicy();
}

/** Undoes the variables that were only for the call that has ended. */
export function endCall(): void {
  for (const [name, value] of beforeCall.splice(0)) {
    if (value === undefined) delete environment[name];
    else environment[name] = value;
  }
}
