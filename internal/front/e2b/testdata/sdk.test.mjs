import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Sandbox, TimeoutError } from "@e2b/code-interpreter";

const sandbox = await Sandbox.create({ timeoutMs: 1_800_000, metadata: { client: "a & b" } });
after(() => sandbox.kill());

test("cells", async () => {
  const long = await sandbox.runCode("print('é😀' * 50000); {'n': 1}");
  assert.equal(long.logs.stdout.join(""), `${"é😀".repeat(50000)}\n`);
  assert.deepEqual(long.results[0].json, { n: 1 });

  const context = await sandbox.createCodeContext({ language: "javascript" });
  const value = await sandbox.runCode("import os from 'os'; const n = await 2; [n, os.homedir()]", { context });
  assert.deepEqual(value.results[0].json, [2, "/home/user"]);
  await sandbox.restartCodeContext(context);
  assert.equal((await sandbox.runCode("n", { context })).error.name, "ReferenceError");

  const [{ png, chart }] = (await sandbox.runCode("import matplotlib.pyplot as p; p.bar(['a'], [3]); p.show()")).results;
  assert.match(png, /^iVBOR/);
  assert.deepEqual(chart.elements, [{ label: "a", group: "Group 0", value: 3 }]);
});

test("files", async () => {
  await sandbox.files.write([{ path: "dir/a.txt", data: "a" }]);
  const form = new FormData();
  form.append("file", new Blob(["b"]), "dir/b.txt");
  assert.equal((await fetch(await sandbox.uploadUrl(), { method: "POST", body: form })).status, 200);
  const entries = await sandbox.files.list("dir");
  assert.deepEqual(entries.map(({ path, size }) => [path, size]), [["/home/user/dir/a.txt", 1], ["/home/user/dir/b.txt", 1]]);
  assert.equal(await (await fetch(await sandbox.downloadUrl("dir/b.txt"))).text(), "b");
  assert.equal(await sandbox.files.exists("dir/c.txt"), false);
});

test("commands", async () => {
  const command = await sandbox.commands.run("sort", { background: true, stdin: true });
  await command.sendStdin("b\na\n");
  await command.closeStdin();
  assert.equal((await command.wait()).stdout, "a\nb\n");
  await assert.rejects(sandbox.commands.run("exit 2"), { exitCode: 2 });
  await assert.rejects(sandbox.commands.run("id", { user: "root" }), /no root/);
});

test("pause, list, resume and kill", async () => {
  await sandbox.runCode("n = 5");
  assert.deepEqual([await sandbox.pause(), await sandbox.pause()], [true, false]);
  const [listed] = await Sandbox.list({ query: { metadata: { client: "a & b" } } }).nextItems();
  assert.deepEqual([listed.sandboxId, listed.state], [sandbox.sandboxId, "paused"]);
  const resumed = await Sandbox.connect(sandbox.sandboxId);
  assert.equal((await resumed.runCode("n")).text, "5");
  const cell = resumed.runCode("print(1); import time; time.sleep(600)", { onStdout: () => resumed.kill() });
  await assert.rejects(cell, TimeoutError);
});
