// Replies that a proxy, or a broken connection, may give in place of Glovebox's own.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "glovebox-client";

const answering = (body, init) => new Client({ fetch: async () => new Response(body, init) });

test("an event may be cut at any byte", async () => {
  const bytes = new TextEncoder().encode(':\n\nevent: execution\r\ndata: {"stdout": "東"}\r\n\r\n');
  const body = ReadableStream.from(Array.from(bytes, (byte) => Uint8Array.of(byte)));
  assert.deepEqual(await answering(body).run(""), { stdout: "東" });
});

test("what is no whole reply is an error", async () => {
  const broken = new ReadableStream({ pull: (controller) => controller.error(new Error("reset")) });
  await assert.rejects(answering(broken).run(""), { name: "TransportError", message: /reset/ });
  await assert.rejects(answering(":\n\n").run(""), { name: "TransportError", message: /before the result/ });
  await assert.rejects(answering("<html>").info(), { name: "TransportError", message: /<html>/ });
});

test("a proxy's refusal", async () => {
  const box = answering("no upstream", { status: 503, headers: { "Retry-After": "7" } });
  await assert.rejects(box.run(""), { status: 503, retryAfter: 7, message: /no upstream/ });
});

test("a name can't lead to another route, or add a header", async () => {
  for (const name of ["..", "a/../..", ".", "", "/work/a"]) {
    await assert.rejects(answering().attach("ses_1").deleteFile(name), /path within/);
  }
  assert.throws(() => new Client({ tenant: "a\r\nHost: b" }), /line break/);
  assert.throws(() => new Client({ url: "localhost:9385" }), /http:/);
});
