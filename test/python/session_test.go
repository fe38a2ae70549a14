package python

import (
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

func TestAnInterruptKeepsVariablesAndSaysWhere(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]string{
		"busy":                "n = 1; print(end='going'); sum(1 for _ in iter(int, 1))",
		"asleep":              "n = 1; print(end='going'); time.sleep(600)",
		"awaiting":            "n = 1; asyncio.get_running_loop().call_soon(print, 'going'); await asyncio.sleep(600); n = 2",
		"in asyncio.run":      "n = 1; print(end='going'); asyncio.run(asyncio.sleep(600))",
		"catching Exception":  "with contextlib.suppress(Exception): n = 1; print(end='going'); time.sleep(600)",
		"with a slow figure":  "import matplotlib.pyplot as p; p.plot([1])[0].draw = lambda _: time.sleep(600); n = 1; print(end='going'); time.sleep(600)",
		"sending many images": "while True: n = 1; print(end='going'); display(Image.effect_noise((300, 300), 9))",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			session := enginetest.Shared(t).Session(t, engine.Sandbox{})
			run := func(e example) {
				t.Helper()
				x, err := session.Run(t.Context(), e.asRequest())
				if err != nil {
					t.Fatal(err)
				}
				e.images = len(x.Images)
				e.check(t, x)
			}
			run(example{code: "import asyncio, contextlib, signal, time\nfrom PIL import Image\nn = 0\nsignal.signal(2, signal.SIG_IGN)"})
			interrupt := engine.Request{Events: func(engine.Event) { session.Interrupt() }}
			run(example{code: "pass\n" + code, request: interrupt, status: engine.StatusInterrupted, line: 2})
			run(example{code: "await asyncio.sleep(0.01, n)", result: "1"})
		})
	}
}

func TestATimeoutKeepsVariables(t *testing.T) {
	t.Parallel()
	inSession(t, engine.Sandbox{},
		example{code: "kept = 6"},
		example{code: "while True: pass", request: engine.Request{Timeout: 100 * time.Millisecond}, status: engine.StatusTimeout},
		example{code: "kept", result: "6"},
	)
}

func TestNothingLeaksIntoTheNextCall(t *testing.T) {
	t.Parallel()
	inSession(t, engine.Sandbox{},
		example{code: pyplot + "fig, ax = plt.subplots(); ax.plot([1]); 1 / 0", failure: "ZeroDivisionError", images: 1},
		example{code: "plt.get_fignums()", result: "[]"},
		example{code: "x = 1", result: "null"},
		example{code: "ax.set_title('again'); fig", images: 1},
		example{code: "import sys; sys.stdout = io.StringIO(); sys.stderr.close()"},
		example{code: "print('heard'); print('too', file=sys.stderr)", stdout: "heard\n", stderr: "too"},
		example{code: "sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print('a')", stdout: "a\n"},
		example{code: "print('b')", stdout: "b\n"},
		example{code: "import warnings; warnings.warn('old')", stderr: "old"},
		example{code: "import warnings; warnings.warn('old')", stderr: "old"},
		example{code: "log = open('log.txt', 'w'); log.write('a')", files: []string{"log.txt"}},
		example{code: "open('log.txt').read()", result: `"a"`, files: []string{}},
		example{code: "x = 2\nfor x in:", failure: "SyntaxError", line: 2},
		example{code: "exit(1)", failure: "SystemExit"},
		example{code: "x", result: "1"},
	)
}

func TestWhatAnEarlierCallLeftRunningIsNotHeard(t *testing.T) {
	t.Parallel()
	inSession(t, engine.Sandbox{},
		example{code: `
import asyncio, concurrent.futures, threading
go, pool, done = threading.Event(), concurrent.futures.ThreadPoolExecutor(1), []
pool.submit(int).result()
thread = threading.Thread(target=lambda: done.append([go.wait(), print("thread")]))
thread.start()
async def later():
    while not go.is_set():
        await asyncio.sleep(0)
    done.append(print("task"))
task = asyncio.create_task(later())
await asyncio.sleep(0)`},
		example{code: "go.set(); thread.join(); await task; pool.submit(print, 'pool').result(); len(done)", stdout: "pool\n", result: "2"},
	)
}

func TestCellsBuildOnEachOther(t *testing.T) {
	t.Parallel()
	x := inSession(t, engine.Sandbox{},
		example{code: "import asyncio, inspect, pickle\nclass Box: pass\n\ndef share(n):\n    return 1 / n"},
		example{code: "task = asyncio.ensure_future(asyncio.sleep(0.001, 5)) if await asyncio.sleep(0, 1) else None"},
		example{code: "await task", result: "5"},
		example{code: "def main(): return type(pickle.loads(pickle.dumps(Box()))) is Box", arguments: "{}", result: "true"},
		example{code: "inspect.getsource(share)", result: `"def share(n):\n    return 1 / n\n"`},
		example{code: "share(0)", failure: "ZeroDivisionError", line: 5},
	)
	for _, want := range []string{`"<cell 6>", line 1`, "share(0)", `"<cell 1>", line 5`, "return 1 / n"} {
		if !strings.Contains(x.Error.Traceback, want) {
			t.Errorf("the traceback lacks %q:\n%s", want, x.Error.Traceback)
		}
	}
}
