// Puts many reports through both tasks of verification in one process, which spares each a sandbox and a start of Node.
const { readFileSync, writeSync } = require("node:fs");

async function main({ kit, frames, reports }) {
  const [inspect, render] = [require(`${kit}/inspect.js`), require(`${kit}/render.js`)];
  // The trial's own timers don't keep Node alive.
  const alive = require("node:timers").setInterval(() => {}, 1000);
  const verdicts = {};
  for (const [name, compiled] of Object.entries(reports)) {
    const inspection = await inspect.run(compiled);
    const names = inspection.references.map((reference) => reference.name);
    const loaded = names.map((name) => ({ path: frames[name], names: [name] }));
    const params = { ...inspection, ...compiled, frames: loaded, timeZone: "UTC", locale: "", exploreMS: 600_000 };
    verdicts[name] = inspection.diagnostics.length > 0 ? inspection : { ...(await render.run(params)), names };
  }
  process.stdout.write(JSON.stringify(verdicts));
  require("node:timers").clearInterval(alive);
}

main(JSON.parse(readFileSync(0, "utf8"))).catch((error) => {
  writeSync(2, error.stack);
  process.exit(1);
});
