package node

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

func TestModules(t *testing.T) {
	runEach(t, engine.Sandbox{}, map[string]step{
		"built-in modules and an async main": call(`const { promisify } = require("util"), zlib = require("node:zlib");
			async function main({ word }) {
				const packed = await promisify(zlib.deflate)(word);
				return [zlib.inflateSync(packed).toString(), require("crypto").createHash("sha256").update("abc").digest("hex").slice(0, 8)];
			}`, `{"word":"lantern"}`, want{result: `["lantern","ba7816bf"]`}),
		"every kind of import, mixed with require": cell(`const early = basename("a/b")
			import _, { sum } from "lodash"
			import * as os from "node:os"
			import { basename } from "path"
			import utc from "dayjs/plugin/utc"
			const dayjs = require("dayjs").extend(utc), { default: axios } = await import("axios");
			[early, sum([1, 2]), _ === require("lodash"), os.EOL, dayjs.utc(0).year(), typeof axios.get]`,
			want{result: `["b",3,true,"\n",1970,"function"]`}),
		"the user's own modules": {engine.Request{
			Code: `import { total } from "./slow.mjs"; [total, require("./data.json").n]`,
			Files: []engine.InputFile{
				{Name: "slow.mjs", Content: []byte(`import _ from "lodash"; export const total = await _.sum([1, 2])`)},
				{Name: "data.json", Content: []byte(`{"n": 4}`)},
			},
		}, want{result: `[3,4]`}},
		"names that CommonJS provides can be declared": cell(`#!/usr/bin/env node
			import { createRequire } from "module"; const require = createRequire(import.meta.url), __dirname = 1, process = 2;
			require("path").sep`, want{result: `"/"`}),
		"a package on demand, in either module system": cell(`import Papa from "papaparse"; [Papa.parse("2,1").data[0].join("") * 1, typeof require("papaparse").parse]`,
			want{result: `[21,"function"]`}),
		"export default":      call(`export default async ({ n }) => n + 1`, `{"n":1}`, want{result: "2"}),
		"export as main":      call("const run = () => 3\nexport { run as main }", `{}`, want{result: "3"}),
		"module.exports":      call(`module.exports = { main: () => require.main === module }`, `{}`, want{result: "false"}),
		"no main":             call(`function mian() {}`, `{}`, want{error: "main is not defined"}),
		"a missing export":    cell("\nimport { nope } from 'path'", want{error: "named 'nope'", line: 2}),
		"an unlisted package": cell("\nimport x from 'no-such-package-anywhere'", want{error: "glovebox packages add", line: 2}),
	})
}

func TestProgramsRunToTheirEnd(t *testing.T) {
	runEach(t, engine.Sandbox{}, map[string]step{
		"console": cell(`console.log({ bin: 4, parts: ["nut"] }); console.log("%d of %s", 2, "five"); console.error("a note");
			process.stdout.write(require("fs").readFileSync(0, "utf8") + "end"); require.main === module`,
			want{stdout: "{ bin: 4, parts: [ 'nut' ] }\n2 of five\nend", result: "true"}),
		"console follows a replaced stream": cell(`console.log("a"); const write = process.stdout.write.bind(process.stdout)
			process.stdout.write = (text) => write(text.toUpperCase()); console.log("b")`, want{stdout: "a\nB\n"}),
		"console outlives an ended stream": cell(`process.stdout.end("a"); console.log("b"); console._stdout === process.stdout`,
			want{stdout: "a", result: "true"}),
		"timers, top-level await and exit listeners": cell(`process.on("exit", () => console.log("exit"))
			setTimeout(() => console.log("timer"), 20)
			for await (const word of ["first"]) console.log(word)
			Promise.resolve(7)`, want{stdout: "first\ntimer\nexit\n", result: "7"}),
		"exit loses no output": cell(`process.stdout.write("x".repeat(1 << 20)); try { process.exit() } finally { console.log("no") }`,
			want{stdout: strings.Repeat("x", 1<<20)}),
		"a failing exit":          cell("console.log(1)\nprocess.exit(3)", want{error: "status 3", line: 2, stdout: "1\n"}),
		"exitCode":                cell("process.exitCode = 2", want{error: "status 2"}),
		"an unhandled rejection":  cell("async function f() {\n throw new RangeError('late')\n}\nf(); 1", want{error: "RangeError: late", line: 2}),
		"a handled one":           cell("process.on('uncaughtException', (e) => console.log(e.message)); Promise.reject(Error('seen')); 1", want{stdout: "seen\n"}),
		"an error in a timer":     cell("setTimeout(() => {\n null.x\n})", want{error: "TypeError", line: 2}),
		"a promise never settled": cell("1\nawait new Promise(() => {})", want{error: "nothing is left to settle", line: 2}),
		"child processes": cell(`const { execSync, fork } = require("child_process");
			if (process.send) process.send(require("lodash").sum([1, 2]))
			else { console.log(execSync("node -p 6*7").toString().trim()); fork(__filename).on("message", (m) => console.log(m)) }`,
			want{stdout: "42\n3\n"}),
		"a script, as Dify writes it": {engine.Request{Mode: engine.Script, Code: "function main(o) { return o }\n" +
			"var out = main(JSON.parse(Buffer.from('eyJhIjoxfQ==', 'base64').toString('utf-8')))\nconsole.log(`<<RESULT>>${JSON.stringify(out)}<<RESULT>>`); 5"},
			want{stdout: `<<RESULT>>{"a":1}<<RESULT>>` + "\n", result: "null"}},
		"variables and env": {engine.Request{
			Code: `[rate + 1n, process.env.SHOP, new Date(0).getHours()]`, Variables: json.RawMessage(`{"rate":9007199254740993}`),
			Env: map[string]string{"SHOP": "north", "TZ": "Asia/Tokyo"},
		}, want{result: `[9007199254740994,"north",9]`}},
	})
}

func TestCodeStartsItselfAsAThread(t *testing.T) {
	const rest = `
		if (isMainThread) new Worker(self, { workerData: 20 }).on("message", (n) => console.log(n));
		else parentPort.postMessage(workerData + 1);`
	for _, policy := range []engine.Policy{engine.Standard, engine.Strict} {
		for _, start := range []string{
			`const { Worker, isMainThread, parentPort, workerData } = require("worker_threads"), self = __filename;`,
			`import { Worker, isMainThread, parentPort, workerData } from "worker_threads"; const self = new URL(import.meta.url);`,
		} {
			got := want{stdout: "21\n"}.run(t, enginetest.Shared(t).Engine, engine.Request{Sandbox: engine.Sandbox{Policy: policy}, Code: start + rest})
			if len(got.Files) > 0 {
				t.Errorf("the code's own file came back: %v", got.Files)
			}
		}
	}
}

func TestADirectoryForOutputsIsThere(t *testing.T) {
	got := want{}.run(t, enginetest.Shared(t).Engine, engine.Request{
		OutputDir: "artifacts", Mode: engine.Function,
		Code: `exports.main = () => require("fs").writeFileSync("artifacts/a.csv", "1")`,
	})
	if len(got.Files) != 1 || got.Files[0].Name != "artifacts/a.csv" {
		t.Errorf("files: %v", got.Files)
	}
}

func TestErrorsPointAtTheUsersLine(t *testing.T) {
	openShared(t, engine.Sandbox{}).do(
		call("function main({ rows }) {\n  const first = rows[0];\n\n  return first.amount;\n}", `{"rows":[]}`,
			want{error: "TypeError: Cannot read", line: 4, trace: "at main (cell-1.js:4)\n        return first.amount;"}),
		cell("import {\r\n sep\r\n} from 'path'\r\nJSON.parse('{')", want{error: "SyntaxError", line: 4}),
		cell("console.log(1)\nlet x = ;", want{error: "SyntaxError: Unexpected token", line: 2, silent: true, trace: "let x = ;\n                ^"}),
		cell("const n: number = 1", want{error: "looks like TypeScript", line: 1}),
		cell("Error().stack.includes('glovebox')", want{result: "false"}),
		cell("function f() {\n", want{error: "SyntaxError", line: 1}),
		cell("\nrequire('lodash').times(1, () => {\n  missing()\n})", want{error: "ReferenceError", line: 3, trace: "lodash.js"}),
		cell("\nawait require('fs/promises').readFile('nope')", want{error: "ENOENT", line: 2}),
		cell("\nif (1) throw 'plain text'", want{error: "Error: plain text", line: 2}),
		cell("class Bad extends Error {}\nthrow new Bad('outer', { cause: Error('inner') })", want{error: "Bad: outer", line: 2, trace: "Caused by Error: inner"}),
		cell("\nconst deep = () => deep()\ndeep()", want{error: "RangeError: Maximum call stack", line: 2}),
		cell("throw Error('x'.repeat(5e6))", want{error: "(cut)"}),
		cell("throw new Proxy({}, { getPrototypeOf() { throw 1 } })", want{error: "can't be read"}),
	)
}

func TestTypeScript(t *testing.T) {
	runEach(t, engine.Sandbox{Language: engine.TypeScript}, map[string]step{
		"types are removed": call(`import type { Stats } from "fs"; import { ParsedPath, parse } from "path"; import os = require("os");
			enum Size { Small = 1, Large }
			class Box<T> { constructor(private readonly item: T) {} get(): T { return this.item } }
			export function main({ name }: { name: string }) {
				const path: ParsedPath = parse(name)!;
				return [path.ext, Size.Large, new Box<number>(3).get(), os.EOL] satisfies unknown[];
			}`, `{"name":"a.csv"}`, want{result: `[".csv",2,3,"\n"]`}),
		"lines hold":     cell("interface A {\n n: number\n}\ntype B = A | null\nconst a: B = null\na!.n", want{error: "TypeError", line: 6, trace: "main.ts:6"}),
		"a syntax error": cell("const a: number = 1\nconst b: = 2", want{error: "SyntaxError", line: 2}),
		"namespaces and decorators": cell(`namespace Maths { export const two = 2 }
			interface Unused {
			}
			const twice = (f: any) => () => f() * Maths.two
			class A { @twice static n() { return 4 } }
			console.log(A.n())
			missing()`, want{error: "ReferenceError", stdout: "8\n", line: 7}),
	})
}

func TestRunawayCodeEndsWithTheRightStatus(t *testing.T) {
	runEach(t, engine.Sandbox{MemoryMB: 128}, map[string]step{
		"objects": cell("console.log('start'); const kept = []; for (let i = 0; i < 2e7; i++) kept.push({ i })", want{status: engine.StatusOutOfMemory, stdout: "start\n"}),
		"buffers": cell("const kept = []; for (let i = 0; i < 64; i++) kept.push(Buffer.alloc(1 << 24, 1))", want{status: engine.StatusOutOfMemory}),
		"a loop":  {engine.Request{Code: "console.log('start')\nwhile (true);", Timeout: 3 * time.Second}, want{status: engine.StatusTimeout, stdout: "start\n"}},
		"a timer": {engine.Request{Code: "setInterval(() => {}, 1e6)", Timeout: time.Second}, want{status: engine.StatusTimeout}},
		"garbage is not use": cell(`const live = Array.from({ length: 3e5 }, (_, i) => ({ i }));
			for (let i = 0; i < 8e6; i++) live[i % live.length] = { i }; live.length`, want{result: "300000"}),
	})
}

func TestAnArrayPastNodesOwnLimitIsOutOfMemory(t *testing.T) {
	t.Parallel()
	want{status: engine.StatusOutOfMemory}.run(t, enginetest.Shared(t).Engine, engine.Request{
		Sandbox: engine.Sandbox{MemoryMB: 4096}, Code: `"x".repeat(2 ** 28).split("")`,
	})
}

func TestWarmingLeavesNoTrace(t *testing.T) {
	t.Parallel()
	rig := enginetest.New(t, func(o *engine.Options) { o.Warm = true })
	for range 3 { // the later ones come from the pool
		got := want{result: `["undefined","undefined"]`, silent: true}.run(t, rig.Engine, engine.Request{
			Sandbox: engine.Sandbox{Language: engine.TypeScript},
			Code:    "const seen: string[] = [typeof rows, typeof main]; await require('timers/promises').setTimeout(400); seen",
		})
		if got.Stderr != "" {
			t.Errorf("stderr: %s", got.Stderr)
		}
	}
}

func TestStreamedOutputKeepsItsOrder(t *testing.T) {
	t.Parallel()
	var seen strings.Builder
	want{}.run(t, enginetest.Shared(t).Engine, engine.Request{
		Code:   "for (let n = 0; n < 200; n++) { console.log('o'); console.error('e') }",
		Events: func(event engine.Event) { seen.WriteString(event.Stdout + event.Stderr) },
	})
	if seen.String() != strings.Repeat("o\ne\n", 200) {
		t.Errorf("got %q", &seen)
	}
}
