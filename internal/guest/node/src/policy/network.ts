// Sends outbound connections through the server's proxy. Node's clients disagree
// on proxy settings, and fetch has none, but they all end in Socket.connect.
import { type EventEmitter, errorMonitor } from "node:events";
import { Socket, type TcpNetConnectOpts } from "node:net";
import { process } from "../host/process";
import { PermissionError, unlistedHost } from "./refusal";
import { connectDirectly, dial, relayTo, tunnel } from "./tunnel";

const LOOPBACK = /^(?:localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|::1?)$/i;

let proxyPort: number | undefined;
let isInstalled = false;

/** Sets the proxy's URL. Without one, only the sandbox's own loopback can be reached. */
export function routeConnections(proxy?: string): void {
  proxyPort = proxy ? Number(proxy.slice(proxy.lastIndexOf(":") + 1)) : undefined;
  if (isInstalled) return;
  isInstalled = true;
  Socket.prototype.connect = connect;
  explainFetchErrors();
}

function connect(this: Socket, ...args: unknown[]): Socket {
  const flat = args.flat(); // net.connect passes its arguments as one array
  const options = tcpOptions(flat);
  if (!options) return connectDirectly(this, ...args);
  const onConnect = flat.find((arg) => typeof arg === "function");
  const host = options.host || "localhost";
  const { port } = options;
  const isLocal = LOOPBACK.test(host);
  const proxy = proxyPort;

  if (proxy !== undefined) {
    // A loopback address is the sandbox's own if something listens there, and otherwise the host's.
    const open = (): Promise<Socket> =>
      isLocal ? dial(host, port).catch(() => tunnel(proxy, host, port)) : tunnel(proxy, host, port);
    return connectDirectly(this, { ...options, ...relayTo(this, open) }, onConnect);
  }
  if (isLocal) {
    (this as EventEmitter).once(errorMonitor, (error: NodeJS.ErrnoException) =>
      explainClosedPort(error, `${host}:${port}`),
    );
    return connectDirectly(this, ...args);
  }
  const refusal = unlistedHost(host);
  const lookup: TcpNetConnectOpts["lookup"] = (_name, _options, done) => process.nextTick(done, refusal);
  return connectDirectly(this, { ...options, host: "localhost", lookup }, onConnect);
}

/** Reads the arguments of connect. A Unix socket has no options. */
function tcpOptions([first, second]: unknown[]): TcpNetConnectOpts | undefined {
  if (typeof first === "object" && first !== null) {
    return (first as { path?: string }).path ? undefined : (first as TcpNetConnectOpts);
  }
  const port = Number(first);
  return Number.isInteger(port) ? { port, host: typeof second === "string" ? second : undefined } : undefined;
}

function explainClosedPort(error: NodeJS.ErrnoException, destination: string): void {
  if (error.code !== "ECONNREFUSED") return;
  error.message =
    `connect ECONNREFUSED ${destination}: nothing listens there inside the sandbox, ` +
    "and the host's own ports can be reached only if the operator lists them in GLOVEBOX_ALLOW_HOSTS";
}

/** fetch says only "fetch failed", and keeps the reason in a cause that code seldom prints. */
function explainFetchErrors(): void {
  const original = globalThis.fetch;
  globalThis.fetch = async function fetch(...args) {
    try {
      return await original(...args);
    } catch (error) {
      const cause = error instanceof TypeError && error.cause;
      if (
        cause instanceof PermissionError ||
        (cause instanceof Error && /GLOVEBOX_|^Glovebox /.test(cause.message))
      ) {
        throw new TypeError(`fetch failed: ${cause.message}`, { cause });
      }
      throw error;
    }
  };
}
