import { once } from "node:events";
import { type AddressInfo, createServer, Socket, type TcpNetConnectOpts } from "node:net";
import { networkRefusal } from "./refusal";

const originalConnect = Socket.prototype.connect;

export function connectDirectly(socket: Socket, ...args: unknown[]): Socket {
  return Reflect.apply(originalConnect, socket, args) as Socket;
}

export async function dial(host: string, port: number): Promise<Socket> {
  const socket = connectDirectly(new Socket({ allowHalfOpen: true }), { host, port, noDelay: true });
  await once(socket, "connect");
  return socket;
}

/** Opens a connection through the proxy, or throws the proxy's reason. */
export async function tunnel(proxyPort: number, host: string, port: number): Promise<Socket> {
  const socket = await dial("127.0.0.1", proxyPort);
  const authority = `${host.includes(":") ? `[${host}]` : encodeURIComponent(host)}:${port}`;
  socket.write(`CONNECT ${authority} HTTP/1.1\r\nHost: ${authority}\r\n\r\n`);
  let head = "";
  // A byte at a time, since what follows the head is already the other side's.
  while (!head.endsWith("\r\n\r\n")) {
    const byte = socket.read(1) as Buffer | null;
    if (byte) head += byte.toString("latin1");
    else if (socket.readableEnded) break;
    else await Promise.race([once(socket, "readable"), once(socket, "end")]);
  }
  const [, status, reason = "Glovebox closed the connection"] = /^\S+ (\d+) (.*)/.exec(head) ?? [];
  if (status === "200") return socket;
  socket.destroy();
  throw status === "403"
    ? networkRefusal(reason)
    : Object.assign(new Error(reason), { code: "EHOSTUNREACH" });
}

/**
 * Returns the options that join a client's socket to the connection that `open`
 * makes. TLS begins as soon as a socket connects, which leaves no moment for a
 * CONNECT, so the client connects to a single-use relay, once its "lookup" has
 * opened the tunnel.
 */
export function relayTo(client: Socket, open: () => Promise<Socket>): Partial<TcpNetConnectOpts> {
  // Only the client's own socket decides whether the process stays alive.
  const relay = createServer({ allowHalfOpen: true, noDelay: true })
    .listen({ port: 0, exclusive: true })
    .unref();
  client.once("close", () => relay.close());

  function join(upstream: Socket): void {
    upstream.unref().on("error", () => client.destroy());
    const abandon = (): void => void upstream.destroy();
    if (client.destroyed) abandon();
    client.once("close", abandon);
    relay.once("connection", (inner) => {
      client.off("close", abandon);
      relay.close();
      inner.unref().on("error", abandon);
      inner.pipe(upstream).pipe(inner);
    });
  }

  return {
    host: "localhost",
    port: (relay.address() as AddressInfo).port,
    autoSelectFamily: false,
    lookup(_name, _options, done) {
      open().then(
        (upstream) => {
          join(upstream);
          done(null, "127.0.0.1", 4);
        },
        (error: Error) => done(error, ""),
      );
    },
  };
}
