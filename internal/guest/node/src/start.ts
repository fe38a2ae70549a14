// Starts main.js from V8's code cache, which `node start.js DIR` writes when it is bundled.
// DIR is where a jail will see them: stack traces take the name that is in the cache.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import type * as V8 from "node:v8";
import { Script } from "node:vm";

const filename = `${__dirname}/main.js`;
const source = `(function (require, __filename, __dirname) {${readFileSync(filename, "utf8")}\n})`;

if (process.argv[2]) {
  const { setFlagsFromString } = require("node:v8") as typeof V8;
  setFlagsFromString("--no-lazy"); // every function, not only those that run at once
  const script = new Script(source, { filename: `${process.argv[2]}/main.js` });
  setFlagsFromString("--lazy");
  writeFileSync(`${filename}.cache`, script.createCachedData());
} else {
  const script = new Script(source, { filename, cachedData: readFileSync(`${filename}.cache`) });
  script.runInThisContext()(createRequire(filename), filename, __dirname);
}
