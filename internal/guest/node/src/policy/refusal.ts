// The words for what a sandbox may not do. The kernel does the refusing.
import type { Denied } from "../host/protocol";

export class PermissionError extends Error {
  override readonly name = "PermissionError";

  constructor(
    readonly denied: Denied,
    what: string,
    readonly hint: string,
    readonly code = "EPERM",
  ) {
    super(`${what}. ${hint}`);
  }
}

const STRICT = {
  file: [
    "writing files",
    "Keep the data in memory, and return or print it, or call save_dataframe(rows, description).",
  ],
  process: ["system commands or child processes", "Do the work in JavaScript; worker threads are allowed."],
  network: [
    "opening sockets",
    "Put the data that you need in the code, or pass it as arguments, files or frames.",
  ],
  environment: [
    "changing environment variables",
    "Use an ordinary variable, or set it in the request's env.",
  ],
} as const;

export function strictRefusal(denied: keyof typeof STRICT, attempt: string, code?: string): PermissionError {
  const [what, hint] = STRICT[denied];
  return new PermissionError(denied, `The strict policy does not allow ${what} (${attempt})`, hint, code);
}

export function networkRefusal(reason: string, code = "EACCES"): PermissionError {
  const hint = "Work with the data that you were given, or ask the operator to allow this host.";
  return new PermissionError("network", reason, hint, code);
}

export function unlistedHost(host: string, code?: string): PermissionError {
  const reason = `The sandbox has no route to ${host}: it can reach only the hosts that the operator lists in GLOVEBOX_ALLOW_HOSTS`;
  return networkRefusal(reason, code);
}

let isStrict = false;

export function noteStrictPolicy(): void {
  isStrict = true;
}

/** Looks through an error and its causes for a refusal, ours or the kernel's. */
export function findRefusal(errors: Error[]): PermissionError | undefined {
  return errors.find((error) => error instanceof PermissionError) ?? errors.map(fromKernel).find(Boolean);
}

function fromKernel({
  code,
  syscall = "",
  message,
  hostname,
}: NodeJS.ErrnoException & { hostname?: string }): PermissionError | undefined {
  const isLookup = /^(?:getaddrinfo|query)/.test(syscall);
  if (isStrict) {
    if (code === "EROFS" || code === "EFBIG") return strictRefusal("file", message);
    if (code === "EPERM" && syscall.startsWith("spawn")) return strictRefusal("process", message);
    if (isLookup || (code === "EPERM" && /^(?:listen|bind|connect|send)/.test(syscall)))
      return strictRefusal("network", message);
  } else if (code === "EROFS") {
    return new PermissionError("file", message, "Write to the current directory, or to /tmp.");
  }
  return isLookup || code === "ENETUNREACH" ? unlistedHost(hostname ?? "that address") : undefined;
}
