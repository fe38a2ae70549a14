// Drives LibreChat's published tools, and makes the calls for files that LibreChat's own server makes.
const assert = require("node:assert/strict");
const { sign } = require("node:crypto");
const { join } = require("node:path");
const { test } = require("node:test");
const { tool } = require("@langchain/core/tools");
const FormData = require("form-data");
const fetch = require("node-fetch");

const { LIBRECHAT_CODE_BASEURL: base, LIBRECHAT_CODE_API_KEY: key, CODEAPI_JWT_PRIVATE_KEY, NODE_PATH } = process.env;

// The packages' main modules would load every model provider.
const load = (name, file) => require(join(NODE_PATH, name, "dist/cjs/tools", `${file}.cjs`));
const { createCodeExecutionTool } = load("@librechat/agents", "CodeExecutor");
const { createBashExecutionTool } = load("@librechat/agents", "BashExecutor");
const { createProgrammaticToolCallingTool } = load("@librechat/agents", "ProgrammaticToolCalling");
const { createBashProgrammaticToolCallingTool } = load("@librechat/agents", "BashProgrammaticToolCalling");
const withKey = load("agents-with-key", "CodeExecutor");

function as(sub) {
  const now = Math.floor(Date.now() / 1000);
  const claims = { iss: "librechat", aud: "codeapi", sub, tenant_id: "legacy", iat: now, nbf: now, exp: now + 300 };
  const text = [{ alg: "EdDSA", typ: "JWT", kid: "any" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return { Authorization: `Bearer ${text}.${sign(null, Buffer.from(text), CODEAPI_JWT_PRIVATE_KEY).toString("base64url")}` };
}

// call gives a tool what LibreChat's graph would, and returns the text for the model and the artifact.
const call = (tool, args, context = {}, config = {}) =>
  tool.invoke({ type: "tool_call", id: "call", name: tool.name, args, ...context }, config);

async function upload(route, headers, fields, files) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  for (const [filepath, content] of Object.entries(files)) form.append("file", Buffer.from(content), { filepath });
  const reply = await (await fetch(base + route, { method: "POST", body: form, headers })).json();
  assert.equal(reply.message, "success");
  const { storage_session_id } = reply;
  return reply.files.map(({ fileId, filename }) => ({ id: fileId, name: filename, storage_session_id, kind: fields.kind, resource_id: fields.id }));
}

const download = (file, headers, query = "") => fetch(`${base}/download/${file.storage_session_id}/${file.id}${query}`, { headers });

test("a chat analyses an upload, and a later call has what an earlier one wrote", async () => {
  const authHeaders = as("ada");
  const [sales] = await upload("/upload", authHeaders, { kind: "user", id: "ada" }, { "売上 2024.csv": "units\n40\n2\n" });
  const code = `import csv, os
os.mkdir("out")
total = sum(int(row["units"]) for row in csv.DictReader(open("/mnt/data/売上 2024.csv")))
print(total, file=open("out/total.txt", "w"))
print("done")`;
  const first = await call(createCodeExecutionTool({ authHeaders }), { lang: "py", code }, { _injected_files: [sales] });
  assert.match(first.content, /^stdout:\ndone\n\nGenerated files:\nSession files: 1 persisted/);
  const [total, inherited] = first.artifact.files;
  assert.deepEqual([total.name, inherited.id, inherited.inherited], ["out/total.txt", sales.id, true]);
  for (const id of [total.id, total.storage_session_id, first.artifact.session_id]) assert.match(id, /^[\w-]{21}$/);
  assert.equal(await (await download(total, authHeaders, "?kind=user&id=ada")).text(), "42\n");

  const command = 'cat out/total.txt; rm "$1"';
  const second = await call(createBashExecutionTool({ authHeaders }), { command, args: [sales.name] }, { _injected_files: [sales, total] });
  assert.equal(second.content, "stdout:\n42");
  assert.deepEqual(second.artifact.deleted_files, [sales.name]);
});

test("a skill's files are shared, and stay as they are", async () => {
  const fields = { kind: "skill", id: "greeter", version: "3" };
  const files = await upload("/upload/batch", as("ada"), { ...fields, read_only: "true" }, { "skill/SKILL.md": "text", "skill/bin/hi.sh": "echo hi" });
  const _injected_files = files.map((file) => ({ ...file, version: 3 }));
  const command = "bash skill/bin/hi.sh; echo more >> skill/SKILL.md; rm skill/bin/hi.sh";
  const { content, artifact } = await call(createBashExecutionTool({ authHeaders: as("bob") }), { command }, { _injected_files });
  assert.match(content, /^stdout:\nhi\n.*SKILL.md is read-only/s);
  assert.deepEqual(artifact.files.map((file) => [file.id, file.inherited]), files.map((file) => [file.id, true]));
  assert.equal(artifact.deleted_files, undefined);
});

test("the model is told what went wrong", async () => {
  const tool = createCodeExecutionTool({ authHeaders: as("ada") });
  assert.match((await call(tool, { lang: "py", code: "print('so far')\n1/0" })).content, /so far.*line 2.*ZeroDivisionError/s);
  assert.match((await call(tool, { lang: "rs", code: "fn main() {}" })).content, /"rs" is not available here: use py, js, ts or bash/);
  await assert.rejects(call(createCodeExecutionTool({}), { lang: "py", code: "1" }), /not authorized/);
  await assert.rejects(call(createBashExecutionTool({ authHeaders: as("ada"), workspaceId: "mine" }), { command: "ls" }), /Do not retry/);
});

test("a client with a key finds a session's files again, for their user alone", async () => {
  const headers = { "X-API-Key": key };
  const [given] = await upload("/upload", { ...headers, "User-Id": "ada" }, {}, { "in.txt": "given" });
  const files = [{ id: given.id, name: given.name, session_id: given.storage_session_id }];
  const run = (params, args) => call(withKey.createCodeExecutionTool(params), { lang: "py", ...args });

  const first = await run({ user_id: "ada", files }, { code: "open('a.b.txt', 'w').write(open('in.txt').read().upper())" });
  assert.deepEqual(first.artifact.files.map((file) => file.name), ["a.b.txt"]);
  assert.equal(await (await download(first.artifact.files[0], headers)).text(), "GIVEN");

  const again = { code: "print(open('a.b.txt').read())", session_id: first.artifact.session_id };
  assert.equal((await run({ user_id: "ada" }, again)).content, "stdout:\nGIVEN");
  assert.match((await run({ user_id: "bob" }, again)).content, /FileNotFoundError/);
});

// offer returns what LibreChat's graph tells a programmatic tool of the others.
function offer(functions) {
  const parameters = { type: "object", properties: { city: { type: "string" } } };
  const names = Object.keys(functions);
  return {
    toolDefs: names.map((name) => ({ name, description: "a tool", parameters })),
    toolMap: new Map(names.map((name) => [name, tool(functions[name], { name, schema: parameters })])),
  };
}

const tools = offer({
  "get-weather.v2": ({ city }) => ({ city, degrees: city.length }),
  "3d view": () => "a cube",
  import: () => [1, 2],
  local: () => {
    throw new Error("no such place");
  },
});

test("Python calls tools, together and in turn, and runs only once", async () => {
  const authHeaders = as("ada");
  const _injected_files = await upload("/upload", authHeaders, { kind: "user", id: "ada" }, { "log.txt": "old\n" });
  const code = `print("began", file=open("log.txt", "a"), flush=True)
found = await asyncio.gather(*(get_weatherv2(city=city) for city in ["Oslo", "São Paulo"]))
print(json.dumps([place["degrees"] for place in found]), await _3d_view(), await import_tool())
try:
    await local()
except Exception as error:
    print(error)`;
  const { content, artifact } = await call(createProgrammaticToolCallingTool({ authHeaders, maxRoundTrips: 4 }), { code }, { ...tools, _injected_files });
  assert.match(content, /^stdout:\n\[4, 9\] a cube \[1, 2\]\nno such place\n/);
  assert.equal(await (await download(artifact.files[0], authHeaders)).text(), "old\nbegan\n");
});

test("bash calls tools", async () => {
  const code = `set -u
{ raw=$(get_weather_v2 '{"city": "Oslo"}'); printf '%s\\n' "$raw" > /mnt/data/oslo.json; } &
wait
cat oslo.json
local_tool '{}' || echo "failed on line $LINENO"`;
  const { content, artifact } = await call(createBashProgrammaticToolCallingTool({ authHeaders: as("ada") }), { code }, tools);
  assert.match(content, /^stdout:\n\{"city":"Oslo","degrees":4\}\nfailed on line 5\n\nstderr:\n.*no such place/);
  assert.deepEqual(artifact.files.map((file) => file.name), ["oslo.json"]);
});

test("code that could call tools fails in words for the model, or needs none", async () => {
  const run = (args) => call(createProgrammaticToolCallingTool({ authHeaders: as("ada") }), args, tools);
  await assert.rejects(run({ code: "x = await _3d_view()\nx.missing" }), /exited with code 1.*line 2.*AttributeError/s);
  await assert.rejects(run({ code: "await asyncio.sleep(600)", timeout: 1000 }), /exceeded the time limit/);
  assert.equal((await run({ code: "await asyncio.sleep(0)\nprint(1)", tool_manifest: [] })).content, "stdout:\n1");
});
