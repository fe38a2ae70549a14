package ingest_test

import (
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	const frame = "day:date,code:string,n:float\n2024-01-15,007,1.0\n2024-02-03,012,2.5\n"
	const first, second = `{"day":"2024-01-15","code":"007","n":1}`, `{"n":2.5,"code":"012","day":"2024-02-03"}`
	cases := map[string]fileCase{
		"records":           {file: "\ufeff[" + first + ",\n" + second + ",]", want: frame},
		"from a chat":       {file: "```json\n// two days\n[" + first + "," + second + "]\n```", want: frame},
		"lines":             {file: first + "\r\n\r\n" + second, want: frame},
		"wrapped":           {file: `{"page":1,"result":{"items":[` + first + "," + second + "]}}", want: frame, warns: warns(`taken from "result.items"`)},
		"columns":           {file: `{"day":["2024-01-15","2024-02-03"],"code":["007","012"],"n":[1,2.5]}`, want: frame},
		"pandas default":    {file: `{"day":{"0":"2024-01-15","1":"2024-02-03"},"code":{"0":"007","1":"012"},"n":{"0":1,"1":2.5}}`, want: frame},
		"pandas split":      {file: `{"columns":["day","code","n"],"index":[0,1],"data":[["2024-01-15","007",1],["2024-02-03","012",2.5]]}`, want: frame},
		"split, labels":     {file: `{"columns":["n"],"index":["a","b"],"data":[[1],[2]]}`, want: "index:string,n:integer\na,1\nb,2\n"},
		"arrays":            {file: `[["day","code","n"],["2024-01-15","007",1],["2024-02-03","012",2.5]]`, want: frame},
		"deeply wrapped":    {file: `{"data":{"shop":{"sales":{"nodes":[` + first + "," + second + "]}}}}", want: frame},
		"after a page":      {file: `[{"page":1},[` + first + "," + second + "]]", want: frame, warns: warns("second element")},
		"wrapped columns":   {file: `{"lat":1,"daily":{"day":["2024-01-15","2024-02-03"],"code":["007","012"],"n":[1,2.5]}}`, want: frame, warns: warns(`taken from "daily"`)},
		"described columns": {file: `{"columns":[{"name":"day"},{"name":"code"},{"name":"n"}],"rows":[["2024-01-15","007",1],["2024-02-03","012",2.5]]}`, want: frame},
		"wrapped by key":    {file: `{"v":1,"days":{"2024-01-15":{"n":1},"2024-01-16":{"n":2}}}`, want: "index:date,n:integer\n2024-01-15,1\n2024-01-16,2\n", warns: warns(`taken from "days"`)},
		"wrapped nothing":   {file: `{"data":[],"count":0}`, refusal: "no rows"},
		"one record":        {file: `{"a":1,"b":"x"}`, want: "a:integer,b:string\n1,x\n"},
		"two tables":        {file: `{"a":[{"x":1}],"b":[{"y":true}]}`, want: "x:integer\n1\n\ny:boolean\nTrue\n"},
		"nested": {
			file: `[{"id":1,"who":{"name":" NA "},"tags":["a"]},{"id":2,"who":null,"late":1e21}]`,
			want: "id:integer,who.name:string,tags:string,late:float\n1, NA ,\"[\"\"a\"\"]\",\n2,,,1e+21\n",
		},
		"quoted numbers": {file: `[{"zip":"10115","n":"2"},{"zip":"80331","n":3}]`, want: "zip:string,n:integer\n10115,2\n80331,3\n", warns: warns("in quotes")},
		"no locale":      {file: `[{"n":1.234},{"n":"2,5"}]`, want: "n:float\n1.234\n2.5\n"},
		"cut short":      {file: "[" + first + ",\n" + second[:20], refusal: "line 2 is not valid JSON"},
		"bad line":       {file: first + "\n" + first + "\n{oops}\n", refusal: "line 3 is not valid JSON"},
		"repeated key":   {file: `[{"a":1,"a":2}]`, refusal: `key "a" twice`},
		"too deep":       {file: strings.Repeat("[", 200_000), refusal: "nested too deeply"},
		"surrogate":      {file: `[{"a":"\ud800"}]`, refusal: "surrogate"},
		"no rows":        {file: `[]`, refusal: "no rows"},
		"many blocks": {
			file: "[" + strings.Repeat(`{"n": 1234.5, "s": "`+strings.Repeat("é", 500)+`"},`, 4500) + `{"n": 1}]`,
			want: "n:float,s:string\n" + strings.Repeat("1234.5,"+strings.Repeat("é", 500)+"\n", 4500) + "1.0,\n",
		},
	}
	for name, c := range cases {
		c.name = "data.json"
		cases[name] = c
	}
	cases["with no name"] = fileCase{file: first + second, name: "upload", want: frame}
	runCases(t, cases)
}
