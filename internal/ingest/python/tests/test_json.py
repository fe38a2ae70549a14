from functools import partial

import rig

Case = partial(rig.Case, name="data.json")
frame = "day:date,code:string,n:float\n2024-01-15,007,1.0\n2024-02-03,012,2.5\n"
long = "é" * 500
first, second = '{"day":"2024-01-15","code":"007","n":1}', '{"n":2.5,"code":"012","day":"2024-02-03"}'

test_layouts = rig.cases(
    {
        "records": Case("\ufeff[" + first + ",\n" + second + ",]", want=frame),
        "from a chat": Case("```json\n// two days\n[" + first + "," + second + "]\n```", want=frame),
        "lines": Case(first + "\r\n\r\n" + second, want=frame),
        "wrapped": Case(
            '{"page":1,"result":{"items":[' + first + "," + second + "]}}",
            want=frame,
            notes=('rows from "result.items"',),
        ),
        "columns": Case('{"day":["2024-01-15","2024-02-03"],"code":["007","012"],"n":[1,2.5]}', want=frame),
        "pandas default": Case(
            '{"day":{"0":"2024-01-15","1":"2024-02-03"},"code":{"0":"007","1":"012"},"n":{"0":1,"1":2.5}}',
            want=frame,
        ),
        "pandas split": Case(
            '{"columns":["day","code","n"],"index":[0,1],"data":[["2024-01-15","007",1],["2024-02-03","012",2.5]]}',
            want=frame,
        ),
        "split, labels": Case(
            '{"columns":["n"],"index":["a","b"],"data":[[1],[2]]}', want="index:string,n:integer\na,1\nb,2\n"
        ),
        "arrays": Case('[["day","code","n"],["2024-01-15","007",1],["2024-02-03","012",2.5]]', want=frame),
        "deeply wrapped": Case(
            '{"data":{"shop":{"SALES":{"nodes":[' + first + "," + second + "]}}}}", want=frame
        ),
        "after a page": Case(
            '[{"page":1},[' + first + "," + second + "]]", want=frame, notes=("second element",)
        ),
        "wrapped columns": Case(
            '{"lat":1,"daily":{"day":["2024-01-15","2024-02-03"],"code":["007","012"],"n":[1,2.5]}}',
            want=frame,
            notes=('rows from "daily"',),
        ),
        "described columns": Case(
            '{"columns":[{"name":"day"},{"name":"code"},{"name":"n"}],"rows":[["2024-01-15","007",1],["2024-02-03","012",2.5]]}',
            want=frame,
        ),
        "wrapped by key": Case(
            '{"v":1,"days":{"2024-01-15":{"n":1},"2024-01-16":{"n":2}}}',
            want="index:date,n:integer\n2024-01-15,1\n2024-01-16,2\n",
            notes=('rows from "days"',),
        ),
        "wrapped nothing": Case('{"data":[],"count":0}', refusal="no rows"),
        "only errors": Case('{"data":[],"errors":[{"message":"x"}]}', refusal='no rows, only "errors"'),
        "null and errors": Case('{"data":null,"errors":[{"message":"x"}]}', refusal='no rows, only "errors"'),
        "rows beside an empty list": Case(
            '{"items":[],"orders":[{"n":1}]}', want="n:integer\n1\n", notes=("beside the rows",)
        ),
        "one record": Case('{"a":1,"b":"x"}', want="a:integer,b:string\n1,x\n"),
        "two tables": Case('{"a":[{"x":1}],"b":[{"y":true}]}', want="x:integer\n1\n\ny:boolean\nTrue\n"),
        "nested": Case(
            '[{"id":1,"who":{"name":" NA "},"tags":["a"]},{"id":2,"who":null,"late":1e21}]',
            want='id:integer,who.name:string,tags:string,late:float\n1, NA ,"[""a""]",\n2,,,1e+21\n',
        ),
        "quoted numbers": Case(
            '[{"zip":"10115","n":"2"},{"zip":"80331","n":3}]',
            want="zip:string,n:integer\n10115,2\n80331,3\n",
            notes=("in quotes",),
        ),
        "no locale": Case('[{"n":1.234},{"n":"2,5"}]', want="n:float\n1.234\n2.5\n"),
        "cut short": Case("[" + first + ",\n" + second[:20], refusal="line 2 is not valid JSON"),
        "bad line": Case(first + "\n" + first + "\n{oops}\n", refusal="line 3 is not valid JSON"),
        "repeated key": Case('[{"a":1,"a":2}]', refusal='key "a" twice'),
        "too deep": Case(("[") * 200_000, refusal="nested too deeply"),
        "surrogate": Case('[{"a":"\\ud800"}]', refusal="surrogate"),
        "no rows": Case("[]", refusal="no rows"),
        "many blocks": Case(
            "[" + f'{{"n": 1.5, "s": "{long}"}},' * 4500 + '{"n": 1}]',
            want="n:float,s:string\n" + f"1.5,{long}\n" * 4500 + "1.0,\n",
        ),
        "with no name": Case(first + second, want=frame, name="upload"),
        "placeholders": Case(
            '[{"k":"N/A","n":1},{"k":"NULL","n":"TBD"}]',
            want="k:string,n:integer\n,1\nNULL,\n",
            notes=('"N/A"', '"TBD"'),
        ),
        "a total": Case(
            '[{"k":"a","n":12},{"k":"b","n":30},{"k":"Total","n":42}]',
            want="k:string,n:integer\na,12\nb,30\n",
            notes=("Totals",),
        ),
    }
)
