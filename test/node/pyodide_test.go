package node

import (
	"archive/zip"
	"bytes"
	"errors"
	"testing"
	"testing/fstest"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

// Pyodide takes seconds to start, so each test makes the most of one sandbox.

func TestPyodideRunsOnce(t *testing.T) {
	t.Parallel()
	got := want{result: `["emscripten",1208925819614629174706177,"in"]`, kind: "tuple", stdout: "é 2\nbye\n"}.run(t, enginetest.Shared(t).Engine, engine.Request{
		Sandbox:   engine.Sandbox{Language: engine.Pyodide},
		Arguments: []byte(`{"n":1208925819614629174706176}`),
		Files:     []engine.InputFile{{Name: "in.txt", Content: []byte("in")}},
		Code: `import asyncio, atexit, sys
atexit.register(print, "bye")
out = open("out.txt", "w")
async def main(n):
    out.write("left open")
    print("é", await asyncio.sleep(0.01, 2))
    return sys.platform, n + 1, open("in.txt").read()`,
	})
	if len(got.Files) != 1 || got.Files[0].Size != int64(len("left open")) {
		t.Errorf("files: %+v", got.Files)
	}
}

func TestPyodideSession(t *testing.T) {
	s := openShared(t, engine.Sandbox{Language: engine.Pyodide})
	s.do(
		cell("import asyncio, time\nkept = [1, 2]", want{}),
		cell("def f():\n    return {}['k']\nf()", want{error: "KeyError", line: 2}),
		cell("input()", want{error: "EOFError"}),
		cell("def deep(): deep()\ndeep()", want{error: "RecursionError"}),
		cell("import socket\nsocket.socket().connect(('127.0.0.1', 8000))", want{error: "pyfetch", denied: "network"}),
		cell("async def both():\n    return await asyncio.gather(asyncio.sleep(0.01, 1), asyncio.to_thread(abs, -2))\nasyncio.run(both()) + await both()", want{result: "[1,2,1,2]"}),
		cell("import js\nawait js.Promise.resolve(3)", want{result: "3"}),
		cell("await asyncio.sleep(0)\nexit(0)", want{}),
		cell("save_dataframe([{'a': 1}], 'rows')[:3]", want{result: `"df_"`}),
		cell("import humanize\nhumanize.intcomma(12345)", want{result: `"12,345"`}),
		cell("import micropip\nawait micropip.install('tabulate')\nimport tabulate\ntabulate.__name__", want{result: `"tabulate"`}),
		cell("import no_such_package_anywhere", want{error: "glovebox packages add"}),
	)
	for _, stuck := range []string{"while True: pass", "time.sleep(600)", "await asyncio.sleep(600)", "asyncio.run(asyncio.sleep(600))"} {
		t.Log(stuck)
		s.interrupt("print('started')\n" + stuck)
		s.do(cell("print(kept)", want{stdout: "[1, 2]\n"}))
	}
}

func TestPyodideUnderStrict(t *testing.T) {
	refused := func(code, denied string) step {
		return cell(code, want{error: "strict policy does not allow", denied: denied})
	}
	openShared(t, engine.Sandbox{Language: engine.Pyodide, Policy: engine.Strict}).do(
		cell("import humanize, os, socket, statistics\nstatistics.mean([1, 3])", want{result: "2"}),
		refused("open('a.txt', 'w')", "file"),
		refused("os.system('true')", "process"),
		refused("socket.socket().bind(('127.0.0.1', 0))", "network"),
		refused("os.environ['A'] = '1'", "environment"),
		cell("import ctypes\nlibc = ctypes.CDLL(None)\nlibc.system(b'echo ran')\nlibc.creat(b'a.txt', 0o644)", want{result: "-1", silent: true}),
		// As an archive of Pyodide's distribution comes from the server.
		step{engine.Request{Files: []engine.InputFile{wheel(t)}, Code: `import gc
from glovebox.wasm import wheels, worker
bridge = next(item._bridge for item in gc.get_objects() if isinstance(item, worker.Worker))
wheels.unpack(bridge, ["/work/sample.whl"])
import sample.inner
sample.inner.answer`}, want{result: "42"}},
	)
}

func wheel(t *testing.T) engine.InputFile {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	files := fstest.MapFS{"sample/__init__.py": {}, "sample/inner.py": {Data: []byte("answer = 42")}}
	if err := errors.Join(archive.AddFS(files), archive.Close()); err != nil {
		t.Fatal(err)
	}
	return engine.InputFile{Name: "sample.whl", Content: content.Bytes()}
}
