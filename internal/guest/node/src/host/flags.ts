// V8 takes compiled code, Node's own included, only under the flags that it was compiled with.
// The heap has its size by now, so the flags can be at their defaults until there is a job.
import process from "node:process";
import { setFlagsFromString } from "node:v8";

export function suspendFlags(): void {
  for (const flag of process.execArgv) setFlagsFromString(flag.replace(/=\d+$/, "=0"));
}

export function restoreFlags(): void {
  for (const flag of process.execArgv) setFlagsFromString(flag);
}
