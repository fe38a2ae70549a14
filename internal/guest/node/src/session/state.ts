// Saves, restores and lists a session's variables. Node can't fork or pickle code, so a
// snapshot is one part: what v8.serialize takes and gives back unchanged.
import { Buffer } from "node:buffer";
import { inspect, types } from "node:util";
import { deserialize, serialize } from "node:v8";
import { call, send } from "../host/channel";
import { process } from "../host/process";
import type { Job, Outcome } from "../host/protocol";
import { typeName } from "../javascript/values";
import { declared, forget, redeclare, type Variable } from "./bindings";

const MESSAGE_BYTES = 4 << 20;
const SUMMARY_LENGTH = 100;

/** Stored snapshots have this shape, so later releases must load it. */
interface Snapshot {
  format: 1;
  variables: Variable[];
  lost: string[];
  directory: string;
  environment: Record<string, string | undefined>;
}

const environment = process.env; // the real one, which the strict policy hides
const startingEnvironment = { ...environment };
/** What this process could not save. If it is asked to restore, it keeps those. */
const unsaved = new Map<string, unknown>();

const ACTIONS: Partial<Record<Job["mode"], (job: Job) => unknown>> = { save, restore, variables: describe };

/** Does a job that is about the variables themselves. For any other, it returns nothing. */
export function answerAboutState(job: Job): Outcome | undefined {
  const action = ACTIONS[job.mode];
  try {
    return action && { json: JSON.stringify(action(job)) };
  } catch (error) {
    return { error: { name: "Error", message: String(error), traceback: "" } };
  }
}

function save(): unknown {
  const variables: Variable[] = [];
  const lost: string[] = [];
  for (const variable of declared()) {
    if (survives(variable.value, new Set())) {
      variables.push(variable);
    } else {
      lost.push(variable.name);
      unsaved.set(variable.name, variable.value);
    }
  }
  const snapshot: Snapshot = { format: 1, variables, lost, directory: process.cwd(), environment: changes() };
  const bytes = serialize(snapshot);
  for (let start = 0; start < bytes.length; start += MESSAGE_BYTES) {
    send({ type: "output", name: "0" }, bytes.subarray(start, start + MESSAGE_BYTES));
  }
  return { names: variables.map(({ name }) => name), lost };
}

function changes(): Snapshot["environment"] {
  const names = Object.keys({ ...startingEnvironment, ...environment }).filter(
    (name) => environment[name] !== startingEnvironment[name] && !/_proxy$/i.test(name),
  );
  return Object.fromEntries(names.map((name) => [name, environment[name]]));
}

const PLAIN = new Set<unknown>([null, Object.prototype, Array.prototype]);
const WHOLE = new Set<unknown>(
  [Date, RegExp, ArrayBuffer, DataView, Buffer, Error, TypeError, RangeError].map((kind) => kind.prototype),
);

/** v8 would take an instance of a class too, but it would come back as a bare object. */
function survives(root: unknown, seen: Set<unknown>): boolean {
  for (const waiting = [root]; waiting.length > 0; ) {
    const value = waiting.pop();
    if (typeof value === "function" || typeof value === "symbol") return false;
    if (typeof value !== "object" || value === null || seen.has(value)) continue;
    seen.add(value);
    if (types.isProxy(value) || types.isModuleNamespaceObject(value)) return false;
    const prototype: unknown = Object.getPrototypeOf(value);
    if (prototype === Map.prototype || prototype === Set.prototype) {
      for (const entry of (value as Map<unknown, unknown>).entries()) waiting.push(...entry);
    } else if (PLAIN.has(prototype)) {
      if (Object.getOwnPropertySymbols(value).length > 0) return false; // such as Math and JSON
      for (const key of Object.keys(value)) {
        const property = Object.getOwnPropertyDescriptor(value, key);
        waiting.push(property?.get ?? property?.value);
      }
    } else if (WHOLE.has(prototype)) {
      if (!Buffer.isBuffer(value) && Object.keys(value).length > 0) return false; // such as an error's code
    } else if (!types.isTypedArray(value)) {
      return false;
    }
  }
  return true;
}

function restore(job: Job): unknown {
  const [size = 0] = (JSON.parse(job.arguments) as { sizes: number[] }).sizes;
  const bytes = Buffer.allocUnsafe(size);
  for (let offset = 0; offset < size; ) {
    offset += call({ type: "load_part", name: "0", offset }).body.copy(bytes, offset);
  }
  const snapshot = deserialize(bytes) as Snapshot;
  const kept: string[] = [];
  for (const { name, value } of declared()) {
    if (snapshot.lost.includes(name) && unsaved.get(name) === value) kept.push(name);
    else forget(name);
  }
  snapshot.variables.forEach(redeclare);
  const undone = Object.fromEntries(Object.keys(changes()).map((name) => [name, startingEnvironment[name]]));
  for (const [name, value] of Object.entries({ ...undone, ...snapshot.environment })) {
    if (value === undefined) delete environment[name];
    else environment[name] = value;
  }
  const lost = snapshot.lost.filter((name) => !kept.includes(name));
  try {
    process.chdir(snapshot.directory);
  } catch {
    lost.push("the current directory");
  }
  return { lost, kept };
}

function describe(): unknown {
  const options = { depth: 0, maxArrayLength: 3, maxStringLength: SUMMARY_LENGTH, breakLength: Infinity };
  return declared().map(({ name, value }) => ({
    name,
    type: typeName(value),
    summary: inspect(value, { ...options, customInspect: false }).slice(0, SUMMARY_LENGTH),
  }));
}
