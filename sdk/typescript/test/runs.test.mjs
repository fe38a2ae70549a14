import assert from "node:assert/strict";
import { test } from "node:test";
import { APIError, Client } from "glovebox-client";

const newClient = () => new Client({ tenant: crypto.randomUUID() });
const double = ({ n }) => n + n;

test("integers are exact both ways", async () => {
  const given = { big: -(10n ** 30n), safe: 2 ** 53 - 1, text: '\\"12345678901234567890', ids: new Set([1]) };
  const run = await newClient().run("def main(**given): return [given, 2**53 + 1, 1e22, 1 / 3]", {
    arguments: given,
  });
  assert.deepEqual(run.result, [{ ...given, ids: [1] }, 2n ** 53n + 1n, 1e22, 1 / 3]);
});

test("a failure of the code is a result, and a refusal is an error", async () => {
  const box = newClient();
  const { status, error } = await box.run("\n{}['key']");
  assert.deepEqual([status, error.name, error.line], ["error", "KeyError", 2]);
  await assert.rejects(box.run("1", { timout: 1 }), { name: "APIError", status: 422, message: /timout/ });
  await assert.rejects(
    new Client({ apiKey: "wrong" }).run("1"),
    (e) => e instanceof APIError && e.status === 401,
  );
});

test("a session streams output and a chart, and keeps its files", async () => {
  const box = newClient();
  const session = await box.session();
  await session.writeFile("a dir/née #1.txt", new Blob(["é"]).stream());
  await session.run("text = open('a dir/née #1.txt').read() + open('b').read()", {
    files: { b: Buffer.from("-!").subarray(1) },
  });
  let printed = "";
  const images = [];
  const code =
    "import matplotlib.pyplot as plt\nprint(text * 100_000)\nplt.plot([1])\nopen('c', 'w').write(text)";
  const run = await session.run(code, {
    onStdout: (text) => (printed += text),
    onImage: (i) => images.push(i),
  });
  assert.equal(printed, `${"é!".repeat(100_000)}\n`);
  assert.equal(images[0].id, run.images[0].id);
  assert.match(await (await fetch((await box.asset(images[0])).url)).text(), /^.PNG/);
  assert.equal(await (await session.openFile("c")).text(), "é!");
  assert.equal((await box.run("open('d').read()", { files: { d: run.files[0] } })).result, "é!");
  await session[Symbol.asyncDispose]();
  await session.close();
  assert.deepEqual((await box.sessions()).sessions, []);
});

test("a session can undo, branch and sleep", async () => {
  const session = await newClient().session({ language: "js" });
  await session.run("let n = 1");
  const checkpoint = await session.checkpoint();
  await session.run("n = 2");
  const branch = await session.branch();
  await session.rollback(checkpoint);
  await session.sleep();
  assert.equal((await session.info()).state, "asleep");
  assert.deepEqual([(await session.run("n")).result, (await branch.run("n")).result], [1, 2]);
  await Promise.all([session.close(), branch.close()]);
});

test("a round of calls runs side by side, and its output streams once", async () => {
  let arrive;
  const both = new Promise((resolve) => (arrive = resolve));
  const tools = {
    meet: { description: "Waits for the other.", execute: ({ last }) => (last ? arrive("met") : both) },
    double,
    fail() {
      throw new RangeError("too far");
    },
  };
  const code = `import asyncio
print(await asyncio.gather(meet(last=False), meet(last=True)), flush=True)
print(double(n=2**70))
fail()`;
  let printed = "";
  const run = await newClient().run(code, { tools, onStdout: (text) => (printed += text) });
  assert.equal(printed, `['met', None]\n${2n ** 71n}\n`);
  assert.equal(run.error.name, "ToolError");
  assert.match(run.error.message, /RangeError: too far$/);
});

test("an abort, or leaving the stream, stops the code", async () => {
  const session = await newClient().session();
  const sleep = "import time; print(flush=True); time.sleep(600)";
  for (const code of [sleep, "hang()"]) {
    const controller = new AbortController();
    const onStdout = () => controller.abort();
    const tools = { hang: () => new Promise(onStdout) };
    await assert.rejects(session.run(code, { tools, onStdout, signal: controller.signal }), {
      name: "AbortError",
    });
    for await (const _ of session.stream(`x = 1; ${code}`, { tools })) break;
    assert.equal((await session.run("x")).result, 1);
  }
  const interrupt = () => session.interrupt().then(() => session.run("1"));
  assert.equal((await session.run("interrupt()", { tools: { interrupt } })).status, "interrupted");
  await session.close();
});

test("a background run is followed from its start, by any client", async () => {
  const box = newClient();
  const started = await box.start("print('first', flush=True)\ndouble(n=double(n=1))", { tools: { double } });
  const run = box.attachRun(started.id);
  await assert.rejects(run.wait(), /calls double/);
  const [call] = (await run.poll({ wait_ms: 60_000 })).calls;
  assert.equal((await run.answer([{ id: call.id, value: 5 }], { wait_ms: 60_000 })).status, "waiting");
  let printed = "";
  assert.equal((await started.wait({ onStdout: (text) => (printed += text) })).result, 10);
  assert.equal(printed, "first\n");
  await run.cancel();
  await assert.rejects(run.poll(), { status: 404 });
});
