import process from "node:process";
import { keepOrder } from "../host/output";
import type { Job } from "../host/protocol";
import { openStdin } from "../host/stdin";
import { routeConnections } from "../policy/network";
import { explainStrictPolicy } from "../policy/strict";
import { addPackagePaths } from "./packages";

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
  routeConnections(job.proxy);
  if (job.strict) explainStrictPolicy();
}

/** Undoes the variables that were only for the call that has ended. */
export function endCall(): void {
  for (const [name, value] of beforeCall.splice(0)) {
    if (value === undefined) delete environment[name];
    else environment[name] = value;
  }
}
