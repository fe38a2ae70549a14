import process from "node:process";
import { keepOrder } from "../host/output";
import type { Job } from "../host/protocol";
import { openStdin } from "../host/stdin";
import { routeConnections } from "../policy/network";
import { explainStrictPolicy } from "../policy/strict";
import { addPackagePaths } from "./packages";

const environment = process.env; // the real one, which the strict policy hides

/** Sets the process up as a job asks. */
export function applySettings(job: Job): void {
  Object.assign(environment, job.env);
  openStdin(job.stdin);
  keepOrder(job.ordered ?? false);
  addPackagePaths(job.package_paths ?? []);
  routeConnections(job.proxy);
  if (job.strict) explainStrictPolicy();
}
