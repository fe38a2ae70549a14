// Converts JavaScript values to JSON without losing anything in silence.
import { Buffer } from "node:buffer";
import { inspect, types } from "node:util";
import type { Outcome } from "../host/protocol";

const MAX_DEPTH = 200;
const KEY_TYPES = new Set(["string", "number", "bigint", "boolean"]);

/** In a cell, what has no JSON form becomes the text that console.log would show. */
export function encodeResult(value: unknown, isCell: boolean, maxBytes: number): Outcome {
  if (value === undefined || value === null) return {};
  return { json: new Encoder("result", isCell, maxBytes).encode(value), result_type: typeName(value) };
}

export function typeName(value: unknown): string {
  if (value === null) return "null";
  if (typeof value !== "object") return typeof value;
  return (Object.getPrototypeOf(value) as object | null)?.constructor?.name || "Object";
}

export class Encoder {
  private readonly keys: (string | number)[] = [];
  private readonly ancestors: object[] = [];
  /** A lower bound on the size so far, which stops a huge value early. */
  private size = 0;

  constructor(
    private readonly root: string,
    private readonly showOthers = false,
    private readonly maxBytes = Infinity,
  ) {}

  encode(value: unknown): string {
    const json = this.value(value);
    this.checkSize(Buffer.byteLength(json));
    return json;
  }

  private checkSize(size: number): void {
    if (size <= this.maxBytes) return;
    throw new RangeError(
      `the ${this.root} is larger than the limit of ${this.maxBytes} bytes: return less, or write a file`,
    );
  }

  private value(value: unknown): string {
    if (typeof value === "object" && value !== null) return this.nested(value);
    const json = encodePrimitive(value) ?? this.other(value, `is a ${typeof value}`);
    this.size += json.length + 1;
    this.checkSize(this.size);
    return json;
  }

  private nested(value: object): string {
    if (this.ancestors.includes(value))
      return this.other(value, `is a circular reference (${typeName(value)})`);
    if (this.ancestors.length >= MAX_DEPTH) {
      throw new RangeError(
        `the ${this.root} is nested more than ${MAX_DEPTH} levels deep, which is the limit`,
      );
    }
    this.ancestors.push(value);
    this.size++;
    const json = this.object(value);
    this.ancestors.pop();
    return json;
  }

  private object(value: object): string {
    if (Array.isArray(value)) return this.list(value);
    const { toJSON } = value as { toJSON?: unknown };
    const prototype: unknown = Object.getPrototypeOf(value);
    const isPlain = prototype === Object.prototype || prototype === null;
    if (isPlain && typeof toJSON !== "function") return this.record(Object.entries(value));
    if (types.isTypedArray(value) || types.isSet(value)) return this.list(value);
    if (types.isMap(value)) return this.map(value);
    if (types.isBoxedPrimitive(value)) return this.value(value.valueOf());
    if (typeof toJSON === "function") return this.value(toJSON.call(value)); // Date, URL, dayjs
    const fields = Object.entries(value);
    const isDataObject = fields.length > 0 && Object.prototype.toString.call(value) === "[object Object]";
    return isDataObject && !this.showOthers
      ? this.record(fields)
      : this.other(value, `has the type ${typeName(value)}`);
  }

  private list(items: Iterable<unknown>): string {
    const parts: string[] = [];
    for (const item of items) parts.push(this.member(parts.length, item));
    return `[${parts.join()}]`;
  }

  private record(fields: Iterable<[string, unknown]>): string {
    const parts: string[] = [];
    for (const [key, item] of fields) {
      if (item !== undefined) parts.push(`${JSON.stringify(key)}:${this.member(key, item)}`);
    }
    return `{${parts.join()}}`;
  }

  private map(map: ReadonlyMap<unknown, unknown>): string {
    const fields = new Map<string, unknown>();
    for (const [key, item] of map) {
      if (key !== null && !KEY_TYPES.has(typeof key) && !types.isDate(key)) {
        return this.other(map, `is a Map with a key of the type ${typeName(key)}`);
      }
      const name = String(types.isDate(key) ? key.toJSON() : key);
      if (fields.has(name)) return this.other(map, `is a Map with two keys that both read "${name}"`);
      fields.set(name, item);
    }
    return this.record(fields);
  }

  private member(key: string | number, item: unknown): string {
    this.keys.push(key);
    const json = this.value(item);
    this.keys.pop();
    return json;
  }

  private other(value: unknown, problem: string): string {
    // An error's own text is its stack, with the runner's frames.
    if (this.showOthers) return this.value(types.isNativeError(value) ? String(value) : inspect(value));
    const steps = this.keys.map((key) =>
      /^[a-z_$][\w$]*$/i.test(String(key)) ? `.${key}` : `[${JSON.stringify(key)}]`,
    );
    const advice = types.isPromise(value) ? "await it first" : "convert it to plain data first";
    throw new TypeError(`${this.root}${steps.join("")} ${problem}, which has no JSON form: ${advice}`);
  }
}

function encodePrimitive(value: unknown): string | undefined {
  switch (typeof value) {
    case "number":
      // JavaScript prints 2 ** 60 with its last digits rounded to zeros.
      return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21
        ? `${BigInt(value)}`
        : JSON.stringify(value);
    case "bigint":
      return `${value}`;
    case "function":
    case "symbol":
      return undefined;
    default:
      return JSON.stringify(value ?? null);
  }
}
