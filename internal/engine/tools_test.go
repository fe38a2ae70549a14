package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
	"glovebox/internal/testkit/servertest"
)

func offering(language engine.Language, code string, names ...string) engine.Request {
	request := engine.Request{Sandbox: engine.Sandbox{Language: language}, Code: code, Timeout: 2 * time.Minute}
	for _, name := range append(names, "echo-back", "fail") {
		request.Tools = append(request.Tools, engine.Tool{Name: name, Parameters: json.RawMessage(`{"properties": {"n": {}}}`)})
	}
	return request
}

// answerAll gives each call its own arguments, but for those of fail. It returns the size of each round.
func answerAll(t *testing.T, run *engine.Background) (_ *engine.Execution, rounds string) {
	t.Helper()
	for {
		at := testkit.Must(run.Wait(t.Context(), engine.Forever))
		if at.Execution != nil {
			return at.Execution, strings.TrimSpace(rounds)
		}
		rounds += fmt.Sprint(" ", len(at.Calls))
		var results []engine.ToolResult
		for _, call := range at.Calls {
			if results = append(results, engine.ToolResult{ID: call.ID, Value: call.Arguments}); call.Name == "fail" {
				results[len(results)-1] = engine.ToolResult{ID: call.ID, Error: new("it broke")}
			}
		}
		testkit.Must(run.Answer(t.Context(), enginetest.Caller, results))
	}
}

// outcome is a run's output, result and error in one line.
func outcome(x *engine.Execution) string {
	text := strings.TrimSpace(x.Stdout + x.Stderr + string(x.Result))
	if x.Error != nil && x.Error.Line != nil {
		text += fmt.Sprintf("line %d: %s", *x.Error.Line, x.Error.Summary())
	} else if x.Error != nil {
		text += x.Error.Summary()
	}
	return text
}

type toolCase struct{ code, rounds, want string }

var pythonCalls = []toolCase{
	{"import json, datetime\njson.dumps(echo_back(n=2**70, d=datetime.date(2020, 1, 2)))", "1", `"{\"n\": 1180591620717411303424, \"d\": \"2020-01-02\"}"`},
	{"x = 1\nfail()", "1", "line 2: ToolError: it broke"},
	{"try:\n    await fail()\nexcept ToolError as e:\n    print(e)", "1", "it broke"},
	{"echo_back(1)", "", "line 1: TypeError: the tool echo_back takes keywords only: echo_back(n=...)"},
	{"echo_back(n=[object()])", "", "TypeError: echo_back: n[0] "},
	{"echo_back(n='x' * 5_000_000)", "", "over the limit of 4 MiB"},
	{"[sum(n=1), import_tool(), _2nd(), 天气()]", "1 1 1 1", `[{"n":1},{},{},{}]`},
	{"import asyncio\nawait asyncio.gather(*map(asyncio.sleep, filter(lambda _: echo_back(), [0])))", "1", "[]"},
	{"a = echo_back(n=1)\nb = await echo_back(n=a['n'] + 1)\n[type(a).__name__, b]", "1 1", `["dict",{"n":2}]`},
	{"import asyncio\nawait asyncio.gather(*[echo_back(n=i) for i in echo_back(n=[1, 2])['n']])", "1 2", `[{"n":1},{"n":2}]`},
	{"import asyncio\nts = []\nfor i in range(1001):\n    ts.append(echo_back(n=i))\n(await asyncio.gather(*ts))[-1]", "1000 1", `{"n":1000}`},
	{"import asyncio\ndef get(n): return echo_back(n=n)\n[get(0), await asyncio.gather(get(1), *map(get, [2]))]", "1 2", `[{"n":0},[{"n":1},{"n":2}]]`},
	{`import asyncio
async def limited(work):
    async with asyncio.Semaphore(): return await work
async def twice(n): return await echo_back(n=(await echo_back(n=n))["n"] * 2)
await asyncio.gather(limited(echo_back(n=0)), asyncio.gather(twice(1), asyncio.wait_for(twice(2), 100)))`, "3 2", `[{"n":0},[{"n":2},{"n":4}]]`},
}

// Each of these makes one plain call, then awaits two together, and gives their numbers.
var plainThenAwaited = []string{
	"ts = {k: f(n=k) for k in f(n=[1, 2])['n']}\nrs = await gather(*ts.values())",
	"ks = list(f(n=[1, 2]).values())[0]\nts = [(k + 0, asyncio.create_task(f(n=k))) for k in ks]\nrs = [await t for k, t in ts]",
	"pairs = [(f(n=0), f(n=1), f(n=2))]\nfor plain, a, b in pairs:\n    rs = await gather(a, b) if plain['n'] == 0 else 0",
	"names, ts = [f(n=0)], [[f(n=1), f(n=2)]]\nfor i, (name, t) in enumerate(zip(names, ts)):\n    rs = await gather(*t) if name['n'] == i else 0",
	"task = f(n=1)\nasync def run(task): return await task\nrs = await gather(run(f(n=task['n'])), run(task=f(n=2)))",
	"ts = []\ndef add(n): ts.append(f(n=n))\nfor n in f(n=[1, 2])['n']: add(n)\nrs = await gather(*ts[:2])",
	"def make(ns): return [f(n=n) for n in ns]\nrs = await gather(*make(make([[1, 2]])[0]['n']))",
	"def make(ns): return tuple(f(n=n) for n in ns)\nts = make(f(n=[1, 2])['n'])\nrs = await gather(*ts)",
	"ts = list(map(lambda n: f(n=n), f(n=[1, 2])['n']))\nrs = await gather(*ts)",
	"class Job:\n    def __init__(self, n): self.work = f(n=n)\nrs = await gather(*(Job(n).work for n in f(n=[1, 2])['n']))",
	"async def retry(call): return await call()\nrs = await asyncio.wait_for(gather(retry(lambda: f(n=1)), retry(partial(f, n=2))), f(n=99)['n'])",
	"for r in [f(n=0)]: r['n']\nfor r in [gather(f(n=1), f(n=2))]: rs = await r",
	"%time x = 1\nf(n=0)['n']\nrs = await gather(*[{'f': f}['f'](n=n) for n in (1, 2)])",
	"ts = {}\nfor k in f(n=[1, 2])['n']: ts[k] = f(n=k)\nrs = await all_of(*[t for k, t in ts.items()])",
	"def chunks(xs):\n    yield xs[:5]\nfor b in chunks([f(n=n) for n in f(n=[1, 2])['n']]): rs = await gather(*b)",
	"def chunks(xs): return [xs[i:i + 5] for i in [0]]\nrs = [r for b in chunks([f(n=n) for n in f(n=[1, 2])['n']]) for r in await gather(*b)]",
	"task = f(n=1)\ntask = gather(f(n=task['n']), f(n=2))\nrs = await task",
	"ts = [f(n=0)]\nts = [f(n=ts[0]['n'] + n) for n in (1, 2)]\nrs = await gather(*ts)",
	"job = {'plain': f(n=0), 'works': [dict(w=f(n=n)) for n in (1, 2)]}\njob['plain']['n']\nrs = await gather(*[j['w'] for j in job['works']])",
	"import pandas as pd\nrs = await gather(*pd.Series(f(n=[1, 2])['n']).apply(lambda n: f(n=n)).tolist())",
	"def ns():\n    yield f(n=[1, 2])\nasync def both(r): return await gather(*[f(n=n) for n in r['n']])\nfor r in ns(): rs = await both(r)",
	"def works():\n    for n in f(n=[1, 2])['n']: yield f(n=n)\nrs = await gather(*[w for w in works()])",
	"def run(n): return f(n=n)\ndef wait_for(r): return r['n']\nrs = await gather(f(n=wait_for(run(1))), f(n=2))",
	"from asyncio import gather as together\nrs = await together(*[f(n=n) for n in f(n=[1, 2])['n']])",
	"ns, ts = zip(*[(n, f(n=n)) for n in f(n=[1, 2])['n']])\nrs = await gather(*ts)",
	"async def one(work): return await work\nrs = await gather(*map(one, [f(n=n) for n in f(n=[1, 2])['n']]))",
	"groups = {}\nfor n in f(n=[1, 2])['n']: groups.setdefault('a', []).append(f(n=n))\nrs = await gather(*sum(groups.values(), []))",
	"for _ in [0]:\n    r = f(n=0)\n    r['n']\nfor _ in [0]:\n    r = gather(f(n=1), f(n=2))\n    rs = await r",
	"for is_late in (0, 1):\n    if is_late:\n        ts = [f(n=1), f(n=2)]\n        rs = await gather(*ts)\n    else:\n        ts = [f(n=0)]\n        ts[0]['n']",
	"ts = []\nfor n in f(n=[1, 2])['n']:\n    ts = ts + [f(n=n)]\nrs = await gather(*ts)",
	"job = {'plain': f(n=0), 'works': [f(n=1), f(n=2)]}\njob['plain']['n']\nrs = await gather(*job.get('works'))",
	"def fits(ns): return f(n=ns)\nrs = await gather(*map(lambda n: f(n=n), next(filter(fits, [[1, 2]]))))",
	"async def safe(work, default):\n    try: return await work\n    except Exception: return default\nor_none = partial(safe, default=None)\nrs = await gather(*[or_none(f(n=n)) for n in f(n=[1, 2])['n']])",
	"soon = lambda work: asyncio.wait_for(fut=work, timeout=99)\nrs = await gather(*[soon(f(n=n)) for n in f(n=[1, 2])['n']])",
	"class Held:\n    def __init__(self, c): self.c = c\nrs = await gather(*[Held(f(n=n)).c for n in f(n=[1, 2])['n']])",
	"ts = iter(sorted([(n, f(n=n)) for n in f(n=[2, 1])['n']]))\nrs = await gather(next(ts)[1], (t := next(ts)[1]))",
}

func TestACallThatWasTakenAsPlainIsExplained(t *testing.T) {
	session := enginetest.Shared(t).Session(t, engine.Sandbox{})
	for _, code := range []string{"await kept[0]", "import asyncio\nawait asyncio.gather(*kept)"} {
		answerAll(t, testkit.Must(session.Start(t.Context(), offering(engine.Python, "kept = [echo_back()]"))))
		x, _ := answerAll(t, testkit.Must(session.Start(t.Context(), offering(engine.Python, code))))
		if x.Error == nil || !strings.Contains(x.Error.Hint, "async def one(x)") {
			t.Errorf("%s gave %+v", code, x.Error)
		}
	}
}

func TestACoroutineThatPassesForAValueFailsTheRun(t *testing.T) {
	session := enginetest.Shared(t).Session(t, engine.Sandbox{})
	for code, isReported := range map[string]bool{
		"import asyncio\nxs = [f(), asyncio.sleep(0)]\nawait xs[1]\nbool(xs[0])":           true,
		"def get(): return f()\nxs = [get(), get()]\nawait xs[1]\nxs[0] is None":           true,
		"ts = [f(n=n) for n in (1, 2)]\nfor t in ts:\n    await t\n    break":              false,
		"import asyncio\nt = asyncio.create_task(f())\nt.cancel()\nawait asyncio.sleep(0)": false,

		// Correct programs may have no need of a call that they prepared.
		"a, b = f(n=1), f(n=2)\ntry: await a\nexcept ToolError: await b":                                        false,
		"try:\n    for c in [f(), fail(), f()]: await c\nexcept ToolError: pass":                                false,
		"import asyncio\ntry: await asyncio.gather(f(), f(n={}['n']))\nexcept KeyError: pass":                   false,
		"import asyncio\nts = []\nts.append(f())\nif len(ts) > 1: await asyncio.gather(*ts)":                    false,
		"import asyncio\nt = asyncio.create_task(asyncio.wait_for(f(), 9))\nt.cancel()\nawait asyncio.sleep(0)": false,
		"import asyncio\nts = [f()]\nif not all(ts): await asyncio.gather(*ts)":                                 true,
	} {
		x, _ := answerAll(t, testkit.Must(session.Start(t.Context(), offering(engine.Python, code, "f"))))
		if (x.Error != nil) != isReported || isReported && !strings.Contains(outcome(x), "the tool f was not called on line 2") {
			t.Errorf("%s\ngave %s, and %q", code, outcome(x), x.Stderr)
		}
	}
}

func TestPythonTellsPlainCallsFromAwaitedOnes(t *testing.T) {
	session := enginetest.Shared(t).Session(t, engine.Sandbox{})
	testkit.Must(session.Run(t.Context(), engine.Request{Code: `
import asyncio
from asyncio import gather
from functools import partial
async def all_of(*works): return await gather(*works)`}))
	for _, code := range plainThenAwaited {
		x, rounds := answerAll(t, testkit.Must(session.Start(t.Context(), offering(engine.Python, code+"\n[r['n'] for r in rs]", "f"))))
		if string(x.Result) != "[1,2]" || rounds != "1 2" {
			t.Errorf("%s\ngave %s in rounds of %q", code, outcome(x), rounds)
		}
	}
}

var threadedCalls = []toolCase{
	{"import asyncio\nasyncio.run(echo_back(n=1))", "1", `{"n":1}`},
	{`import asyncio
async def main():
    print(echo_back(n=0)["n"])
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(echo_back(n=i)) for i in (1, 2)]
    return [task.result()["n"] for task in tasks]
asyncio.run(main())`, "1 2", "0\n[1,2]"},
	// How many rounds threads take depends on the machine's load.
	{"from concurrent.futures import ThreadPoolExecutor as Pool\nlist(Pool(4).map(lambda i: echo_back(n=i)['n'], range(8)))", "any", "[0,1,2,3,4,5,6,7]"},
	{"import asyncio\nawait asyncio.gather(asyncio.to_thread(echo_back, n=1), echo_back(n=2))", "any", `[{"n":1},{"n":2}]`},
}

var nodeCalls = []toolCase{
	{"(await echo_back({n: 2n ** 70n})).n + 1n", "1", "1180591620717411303425"},
	{"await Promise.all([{n: 1}, {n: 2}].map(echo_back).concat((async () => { await null; return sum() })()))", "3", `[{"n":1},{"n":2},{}]`},
	{"let x = 1\nawait fail()", "1", "line 2: ToolError: it broke"},
	{"(await Promise.allSettled([fail(), import_tool()])).map((r) => r.reason instanceof ToolError)", "2", "[true,false]"},
	{"await echo_back('a')", "", "TypeError: echo_back takes one object, as in echo_back({ n }), not string"},
	{"void echo_back({n: 1}).then((r) => console.log(r.n))", "1", "1"},
}

var shellCalls = []toolCase{
	{`r=$(echo_back '{"n": 1180591620717411303424, "s": "é $x"}'); echo "$r"; bash -c sum`, "1 1", `{"n":1180591620717411303424,"s":"é $x"}` + "\n{}"},
	{`fail 2>&1; echo $?`, "1", "it broke\n1"},
	{`echo_back '{n: 1}' 2>&1; echo_back '[]' 2>&1; echo '{"n": 1}' | echo_back 2>&1; echo $?`, "", `takes one JSON object as its argument, as in echo_back '{"key": "value"}'` + "\n2"},
	{`for i in 1 2 3; do echo_back "{\"n\": $i}" >/tmp/$i & done; wait; cat /tmp/[123] | tr -d '\n'`, "any", `{"n":1}{"n":2}{"n":3}`},
	{`echo_back "{\"n\": \"$(head -c 300000 /dev/zero | tr '\0' x)\"}" | wc -c`, "1", "300009"},
}

func TestCodeCallsTools(t *testing.T) {
	rig := enginetest.Shared(t)
	for sandbox, cases := range map[[2]string][]toolCase{
		{"python", "strict"}: append(pythonCalls[:len(pythonCalls):len(pythonCalls)], threadedCalls...),
		{"pyodide"}:          pythonCalls[len(pythonCalls)-2:], {"nodejs", "strict"}: nodeCalls, {"bash"}: shellCalls,
	} {
		t.Run(sandbox[0], func(t *testing.T) {
			language := engine.Language(sandbox[0])
			session := rig.Session(t, engine.Sandbox{Language: language, Policy: engine.Policy(sandbox[1])})
			for i, c := range cases {
				request := offering(language, c.code, "sum", "import", "2nd", "天气")
				starts := []func(context.Context, engine.Request) (*engine.Background, error){session.Start}
				if request.Policy = engine.Policy(sandbox[1]); i == 0 && language != engine.Pyodide {
					starts = append(starts, func(ctx context.Context, r engine.Request) (*engine.Background, error) {
						return rig.Engine.Start(ctx, enginetest.Caller, r)
					})
				}
				for _, start := range starts {
					x, rounds := answerAll(t, testkit.Must(start(t.Context(), request)))
					if got := outcome(x); !strings.Contains(got, c.want) || c.rounds != "any" && rounds != c.rounds {
						t.Errorf("%s\ngave %.500s in rounds of %q\nwant %s in %q", c.code, got, rounds, c.want, c.rounds)
					}
				}
			}
		})
	}
}

func TestToolsLastOneCall(t *testing.T) {
	rig := enginetest.Shared(t)
	for language, code := range map[engine.Language]struct{ before, during, after, want, names string }{
		engine.Python: {
			"fail = 'mine'\ndef use(): return echo_back(n=1)", "got, alias = use(), echo_back",
			"try: alias()\nexcept Exception as e: print(fail, got, sum([1]), e)", "mine {'n': 1} 1 the tool echo_back was for an earlier call", "alias e fail got use",
		},
		engine.Node: {
			"const fail = 'mine'", "const got = await echo_back({n: 1})",
			"console.log(fail, got, typeof echo_back, typeof ToolError)", "mine { n: 1 } undefined undefined", "fail got",
		},
		engine.Bash: {"fail() { echo mine; }", "set -eu; got=$(echo_back); exit", "fail; echo $got; type -t echo_back || echo gone", "mine\n{}\ngone", "fail got"},
	} {
		session := rig.Session(t, engine.Sandbox{Language: language})
		testkit.Must(session.Run(t.Context(), engine.Request{Code: code.before}))
		if x, _ := answerAll(t, testkit.Must(session.Start(t.Context(), offering(language, code.during, "sum")))); x.Error != nil {
			t.Fatalf("%s: %s", language, outcome(x))
		}
		if err := session.Sleep(t.Context()); err != nil {
			t.Fatal(err)
		}
		x := testkit.Must(session.Run(t.Context(), engine.Request{Code: code.after}))
		if !strings.Contains(outcome(x), code.want) || len(x.Lost) > 0 {
			t.Errorf("%s gave %s, and lost %q", language, outcome(x), x.Lost)
		}
		for _, variable := range testkit.Must(session.Variables(t.Context(), language)) {
			if !strings.Contains(" "+code.names+" ", " "+variable.Name+" ") {
				t.Errorf("%s has the variable %s", language, variable.Name)
			}
		}
	}
}

func TestAnAtomicCallIsUndoneIfItIsCancelledAsItWaits(t *testing.T) {
	session := enginetest.Shared(t).Session(t, engine.Sandbox{})
	for language, code := range map[engine.Language][3]string{
		engine.Python: {"n = 1", "n = 2\nawait echo_back()", "print(n)"},
		engine.Node:   {"let n = 1", "n = 2; await echo_back()", "console.log(n)"},
		engine.Bash:   {"n=1", "n=2; echo_back; echo went on", "echo $n"},
	} {
		testkit.Must(session.Run(t.Context(), engine.Request{Sandbox: engine.Sandbox{Language: language}, Code: code[0]}))
		request := offering(language, code[1])
		request.Atomic = true
		run := testkit.Must(session.Start(t.Context(), request))
		testkit.Must(run.Wait(t.Context(), engine.Forever))
		if err := run.Cancel(t.Context()); err != nil {
			t.Fatal(err)
		}
		cancelled := testkit.Must(run.Wait(t.Context(), 0)).Execution
		after := testkit.Must(session.Run(t.Context(), engine.Request{Sandbox: request.Sandbox, Code: code[2]}))
		if cancelled.Status != engine.StatusInterrupted || cancelled.Stdout != "" || outcome(after) != "1" {
			t.Errorf("%s: %s, and then %s", language, outcome(cancelled), outcome(after))
		}
	}
}

func TestAWaitingRunIsOffTheClockAndGetsNoCPU(t *testing.T) {
	const wait = 2500 * time.Millisecond
	rig := enginetest.Shared(t)
	// Left alone, this thread would use a core for as long as the run waits.
	request := offering(engine.Python, `
import threading
def spin():
    while True: pass
threading.Thread(target=spin, daemon=True).start()
echo_back()`)
	run := testkit.Must(rig.Engine.Start(t.Context(), enginetest.Caller, request))
	testkit.Must(run.Wait(t.Context(), engine.Forever))
	request.Code, request.Timeout = "echo_back()", 2*time.Second
	brief := testkit.Must(rig.Engine.Start(t.Context(), enginetest.Caller, request))
	testkit.Must(brief.Wait(t.Context(), engine.Forever))
	servertest.Eventually(t, "they have given up their places", func() bool { return rig.Engine.Stats().Running == 0 })
	began := time.Now()
	time.Sleep(wait)
	if x, _ := answerAll(t, brief); x.Status != engine.StatusOK {
		t.Errorf("after waiting past its timeout: %s", outcome(x))
	}
	if x, _ := answerAll(t, run); x.Status != engine.StatusOK || x.Usage.CPU > x.Usage.Wall+time.Since(began)/4 {
		t.Errorf("%s, using %+v", outcome(x), x.Usage)
	}
}

func TestWaitingEnds(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) {
		o.Limits.ToolWait, o.Limits.KeepResults, o.Limits.SessionMemoryMB = time.Second, time.Second, 64
	})
	end := func(code string) (*engine.Background, *engine.Execution) {
		run := testkit.Must(rig.Engine.Start(t.Context(), enginetest.Caller, offering(engine.Python, code)))
		var at engine.Cursor
		for {
			if progress := testkit.Must(run.Follow(t.Context(), &at, func(engine.Event) {})); progress.Execution != nil {
				return run, progress.Execution
			}
		}
	}
	run, x := end("print('a')\necho_back()")
	if x.Status != engine.StatusTimeout || !strings.Contains(outcome(x), "aline 2: TimeoutError: the code was stopped after waiting 1s") {
		t.Errorf("unanswered: %s", outcome(x))
	}
	if _, x := end("kept = b'x' * (100 << 20)\necho_back()"); x.Status != engine.StatusOutOfMemory || !strings.Contains(outcome(x), "limits.session_memory") {
		t.Errorf("too large to wait: %s", outcome(x))
	}
	for calls, want := range map[string]string{
		`b'[{"name": "fail", "arguments": []}]'`: "not a JSON object", `b'[]'`: "empty", `b'[{"name"'`: "not a JSON list",
		`b'[{"name": "other", "arguments": {}}]'`:                                   "not one of this run's tools",
		`b'[{"name": "fail", "arguments": {"a": %s}}]' % (b'[' * 300 + b']' * 300)`: "256 levels",
		`b'[%s]' % b','.join([b'{"name": "fail", "arguments": {}}'] * 1001)`:        "more than 1000",
		`b'[{"name": "fail", "arguments": {"a": "%s"}}]' % (b'x' * (4 << 20))`:      "too long",
	} {
		if _, x := end("load_dataframe.__self__._host.call({'type': 'call_tools'}, " + calls + ")"); !strings.Contains(outcome(x), want) {
			t.Errorf("%s gave %s", calls, outcome(x))
		}
	}
	servertest.Eventually(t, "the result has expired", func() bool {
		_, err := rig.Engine.Background(enginetest.Caller, run.ID())
		return err != nil
	})
}

func TestARunTakesOnItsRole(t *testing.T) {
	e := enginetest.Shared(t).Engine
	as := func(scope store.Scope) store.Caller {
		return store.Caller{Owner: enginetest.Caller.Owner, Scope: scope}
	}
	run := testkit.Must(e.Start(t.Context(), as(""), offering(engine.Python, "echo_back()")))
	call := testkit.Must(run.Wait(t.Context(), engine.Forever)).Calls[0]
	testkit.Must(testkit.Must(e.Background(as("north"), run.ID())).Answer(t.Context(), as("north"), []engine.ToolResult{{ID: call.ID}}))
	testkit.Must(run.Wait(t.Context(), engine.Forever))
	for scope, reaches := range map[store.Scope]bool{"": true, "north": true, "south": false} {
		if _, err := e.Background(as(scope), run.ID()); (err == nil) != reaches {
			t.Errorf("under %q: %v", scope, err)
		}
	}
}

func TestAServerThatStopsSavesASessionThatWaits(t *testing.T) {
	rig := enginetest.New(t)
	session := rig.Session(t, engine.Sandbox{Language: engine.Node})
	run := testkit.Must(session.Start(t.Context(), offering(engine.Node, "var n = 1; await echo_back(); n = 2")))
	testkit.Must(run.Wait(t.Context(), engine.Forever))
	rig.Engine.FinishRuns(t.Context())
	if x := testkit.Must(run.Wait(t.Context(), 0)).Execution; !strings.Contains(outcome(x), "the server stopped") {
		t.Errorf("the run gave %s", outcome(x))
	}
	if err := rig.Engine.SleepSessions(t.Context()); err != nil {
		t.Fatal(err)
	}
	rig.Restart(t)
	if x := testkit.Must(rig.Find(t, session.ID()).Run(t.Context(), engine.Request{Code: "n"})); outcome(x) != "1" || x.Restarted {
		t.Errorf("afterwards: %+v", x)
	}
}
