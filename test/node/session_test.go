package node

import (
	"testing"
	"time"

	"glovebox/internal/engine"
)

func TestDeclarationsLastAndCanBeRepeated(t *testing.T) {
	openShared(t, engine.Sandbox{}).do(
		cell(`import { sum } from "lodash"
			const rate = await Promise.resolve(2), { a, b: [c = 3], ...rest } = { a: 1, b: [], d: 4 }
			let count
			[0].forEach(() => { count = hoisted() })
			for (var i = 0; i < 2; i++) { var inner = i }
			for (var key in { k: 1 });
			class Cart { total() { return price(5) } }
			function hoisted() { return 1 }
			function price(n) { return n * rate }`, want{}),
		cell("[sum([a, c, rest.d]), count, i, inner, key, new Cart().total(), price.name, `${price}`]",
			want{result: `[8,1,2,1,"k",10,"price","function price(n) { return n * rate }"]`}),
		cell("const rate = rate + 1; new Cart().total()", want{result: "15"}),
		cell("function price() { return 0 }; new Cart().total()", want{result: "0"}),
		cell("let Cart = 1; class count {}; import { max as sum } from 'lodash'; [++Cart, typeof count, sum([1, 2])]", want{result: `[2,"function",2]`}),
		cell("\nrate = 4", want{error: "TypeError: Assignment to constant", line: 2}),
		cell("const before = 1; const rate = missing(), fresh = 1", want{error: "ReferenceError"}),
		cell("let before = 2; if (", want{error: "SyntaxError"}),
		cell("[before, rate, 'fresh' in globalThis]", want{result: "[1,3,false]"}),
		cell("function process(n) { return n + 1 }; const crypto = require('crypto')", want{}),
		cell("[process(1), typeof crypto.createHash, typeof require('axios').get]", want{result: `[2,"function","function"]`}),
		step{engine.Request{Sandbox: engine.Sandbox{Language: engine.TypeScript}, Code: "import dayjs from 'dayjs'; enum Size { S = 7 }; const n: number = rate"}, want{}},
		call("function main() { return 1 }", `{}`, want{result: "1"}),
		call("export default () => 2", `{}`, want{result: "2"}),
		call("", `{}`, want{result: "1"}),
		cell("[Size.S, n, typeof dayjs]", want{result: `[7,3,"function"]`}),
	)
}

func TestStoppingACellKeepsVariables(t *testing.T) {
	s := openShared(t, engine.Sandbox{})
	s.do(cell("const kept = [1, 2]; let turns = 0; const nap = require('timers/promises').setTimeout", want{}))
	for _, stuck := range []string{
		"for (;;) try { while (true); } catch {}",
		"await nap(1); for (;;);",
		"for (;;) await null",
		"await (async () => { for (;;) await null })()",
		"for (;;) { await require('fs/promises').stat('.'); turns++ }",
		"await (async () => { for (;;) { await nap(1); turns++ } })()",
		"await new Promise(() => {})",
		"await new Promise(() => setInterval(() => { for (;;); }))",
		"for (;;) console.log(turns)",
		"await new Promise(() => { setImmediate(() => {}); setImmediate(() => { for (;;); }) })",
		"require('child_process').execSync('sleep 600 | cat')",
		"/(a+)+$/.test('a'.repeat(60) + '!')",
	} {
		t.Log(stuck)
		s.interrupt("console.log('started');\n" + stuck)
		s.do(cell("const seen = turns; await nap(20); console.log(kept, turns - seen)", want{stdout: "[ 1, 2 ] 0\n"}))
	}
	s.do(
		step{engine.Request{Code: "\nwhile (true);", Timeout: 2 * time.Second}, want{status: engine.StatusTimeout, line: 2}},
		cell("try { process.exit(0) } finally { console.log('no') }", want{silent: true}),
		cell("await nap(1)\nprocess.exit(4)", want{error: "status 4", line: 2}),
		cell("setTimeout(() => { throw Error('late') })", want{error: "late"}),
		cell("kept", want{result: "[1,2]"}),
	)
}

func TestOutputStaysWithItsCell(t *testing.T) {
	s := openShared(t, engine.Sandbox{})
	s.do(cell("setTimeout(() => console.log('mine'), 10); process.stdout.cork(); process.stdout.uncork()", want{stdout: "mine\n"}))
	left := s.do(cell(`let ticks = 0, wake = () => {}
		const later = new Promise((resolve) => { wake = resolve })
		require("http").createServer((_, reply) => reply.end("served")).listen(8000)
		setInterval(async () => { await null; console.log("tick"); if (ticks < 0) { wake(); throw Error("old") } }, 5); 1`, want{result: "1"}))
	if left.Stderr == "" {
		t.Error("nothing said that work was left running")
	}
	next := s.do(cell("ticks = -1; await later; console.log(await (await fetch('http://localhost:8000')).text())", want{stdout: "served\n"}))
	if next.Stderr != "" {
		t.Errorf("an earlier cell's work held this one up: %s", next.Stderr)
	}
	s.do(cell("process.stdout.end()", want{}), cell("console.log('heard')", want{stdout: "heard\n"}))
}
