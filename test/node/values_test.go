package node

import (
	"strings"
	"testing"

	"glovebox/internal/engine"
)

func TestValues(t *testing.T) {
	const echo = "function main(input) { return input }"
	const numbers = `{"big":[123456789012345678901234567890,-9007199254740993],"text":"\\\" 12345678901234567890","small":0.12345678901234568}`
	returns := func(expression string, w want) step { return call("const main = () => ("+expression+")", `{}`, w) }
	long := `{"text":"` + strings.Repeat(`é\n`, 1<<20) + `","n":12345678901234567890}`
	openShared(t, engine.Sandbox{}).do(
		call(echo, numbers, want{result: numbers, kind: "Object"}),
		call(echo, long, want{result: long}),
		call("const main = ({ a, b }) => [typeof a, typeof b]", `{"a":9007199254740991,"b":9007199254740992}`, want{result: `["number","bigint"]`}),
		returns("2n ** 80n", want{result: "1208925819614629174706176", kind: "bigint"}),
		returns("[2 ** 60, NaN, -Infinity, undefined, , 0.1]", want{result: "[1152921504606846976,null,null,null,null,0.1]", kind: "Array"}),
		returns("[new Date(0), new Date(NaN), require('dayjs')(0)]", want{result: `["1970-01-01T00:00:00.000Z",null,"1970-01-01T00:00:00.000Z"]`}),
		returns("new Map([[1, new Set('ab')], ['k', new Float64Array([1.5, NaN])], ['b', Buffer.from('A')]])",
			want{result: `{"1":["a","b"],"k":[1.5,null],"b":[65]}`, kind: "Map"}),
		returns("new (class Point { x = 1 })()", want{result: `{"x":1}`, kind: "Point"}),
		returns("{ rows: [{ 'on click': () => 1 }] }", want{error: `TypeError: result.rows[0]["on click"] is a function`}),
		returns("{ later: Promise.resolve() }", want{error: "result.later has the type Promise"}),
		returns("(o => o.self = o)({})", want{error: "result.self is a circular reference"}),
		returns("new Map([[1, 1], ['1', 2]])", want{error: "two keys"}),
		returns("Array(300).fill().reduce((inner) => [inner], 1)", want{error: "200 levels"}),
		returns("Array(1e4).fill('x'.repeat(1e6))", want{error: "limit of 33554432 bytes"}),
		cell("[Math.max, /a/, new (class Point { x = 1 })()]", want{result: `["[Function: max]","/a/","Point { x: 1 }"]`}),
		cell("const a = 1, b = 2\n{ a, b }", want{result: `{"a":1,"b":2}`}),
		cell("{\n  a: 1,\n  b: [2],\n};", want{result: `{"a":1,"b":[2]}`}),
		cell("'text' // a comment", want{result: `"text"`, kind: "string"}),
		cell("const c = 3", want{result: "null"}),
	)
}

func TestFrames(t *testing.T) {
	s := openShared(t, engine.Sandbox{Policy: engine.Strict})
	got := s.do(cell(`const id = save_dataframe([{ month: "Jan", total: 1.5, n: 2n ** 60n }, { month: "Feb", total: NaN, n: 1 }], "Sales")`, want{}))
	if len(got.Frames) != 1 || got.Frames[0].Description != "Sales" || got.Frames[0].Rows != 2 {
		t.Fatalf("frames: %+v", got.Frames)
	}
	const rows = `[{"month":"Jan","total":1.5,"n":1152921504606846976},{"month":"Feb","total":null,"n":1}]`
	s.do(
		cell("load_dataframe(id)[0].total = 9; load_dataframe(id)", want{result: rows}),
		step{engine.Request{Code: `load_dataframe("df_sales")`, Frames: map[string]string{"df_sales": got.Frames[0].ID}}, want{result: rows}},
		cell("\nload_dataframe('df_typo')", want{error: "df_sales", line: 2}),
		cell("save_dataframe([{}, [1]])", want{error: "rows[1] is of the type Array"}),
		cell("save_dataframe([{ f() {} }])", want{error: "rows[0].f is a function"}),
	)
}
