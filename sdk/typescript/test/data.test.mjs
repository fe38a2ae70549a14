// The model's replies are scripted in sdk/main_test.go.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "glovebox-client";

const box = new Client({ tenant: "acme/eu 1" });
const numbers = "n\n1\n2\n3\n";
const frames = { df_n: (await box.upload("n.csv", numbers)).frames[0] };

test("an ambiguous file gives its choices", async () => {
  const file = "day,id\n03/04/2024,9007199254740993\n05/06/2024,2\n";
  const [{ option, value }] = await box.upload("a.csv", file).catch((error) => error.problem.choices);
  const [frame] = (await box.upload("a.csv", file, { [option]: value })).frames;
  assert.deepEqual(await box.records(frame, { max_rows: 1 }), [{ day: "2024-04-03", id: 9007199254740993n }]);
  const first = await box.frames({ limit: 1 });
  assert.equal((await box.frames({ cursor: first.next_cursor })).frames[0].id, frames.df_n.id);
});

test("a role's text stays text", async () => {
  const rowsFor = async (regions) =>
    (await box.table("regional", "sales", { role: "rep", variables: { regions } })).rows;
  assert.deepEqual([await rowsFor(["North", "South"]), await rowsFor('["North", "South"]')], [3, 0]);
});

test("a report's faults come as diagnostics", async () => {
  const code = "export default () => <h1>{load_dataframe('df_m').length}</h1>";
  await assert.rejects(
    box.createReport(code, { frames }),
    (error) => error.problem.diagnostics[0].line === 1,
  );
});

test("an agent asks back, and streams its answer", async () => {
  const asked = await box.generateReport("Vague TypeScript", { frames }).catch((error) => error.problem);
  assert.equal(asked.question, "Which year?");
  const drafts = [];
  const answer = await box.analyze("2024", { after: asked.follow_up, onText: (text) => drafts.push(text) });
  assert.deepEqual([drafts.at(-1), answer.follow_up.frames], ["It rose.", { df_n: frames.df_n.id }]);
});

test("a workspace keeps a conversation", async () => {
  const chat = await box.workspace("chat/1");
  assert.equal((await chat.writeFile("n.csv", numbers)).frames[0].name, "df_n");
  const steps = [];
  const first = await chat.analyze("Analyse here TypeScript", { onStep: (step) => steps.push(step.kind) });
  assert.ok(steps.includes("tool"));
  await box.analyze("Double it here TypeScript", { after: first.follow_up });
  assert.equal((await chat.callTool("execute_python", '{"code": "total"}')).text, "Result: 6");
  assert.deepEqual(
    (await chat.info()).turns.map((turn) => turn.answer),
    ["It is **6**.", "12"],
  );
  await chat.delete();
  assert.deepEqual((await box.workspaces()).workspaces, []);
});

test("a tenant has the same name in a header as in a path", async () => {
  await new Client().deleteTenant("acme/eu 1");
  assert.deepEqual((await box.frames()).frames, []);
});
