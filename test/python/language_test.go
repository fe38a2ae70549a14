package python

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

func TestModes(t *testing.T) {
	t.Parallel()
	examples{
		"last expression":  {code: "x = 2\n(x,\n x * 2)", result: "[2,4]", resultType: "tuple"},
		"last statement":   {code: "1\nx = 2", result: "null"},
		"lone string":      {code: `"text"`, result: `"text"`},
		"future import":    {code: "from __future__ import annotations\ndef f(x: Later): pass\nf.__annotations__", result: `{"x":"Later"}`},
		"cell is main":     {code: "__name__", result: `"__main__"`},
		"function isn't":   {code: "def main(): return 1\nif __name__ == '__main__': 1/0", arguments: "{}", result: "1"},
		"async main":       {code: "import asyncio\nasync def main(n): return await asyncio.sleep(0, n)", arguments: `{"n":3}`, result: "3"},
		"no main":          {code: "x = 1", arguments: "{}", failure: "NameError", message: "'main'"},
		"wrong arguments":  {code: "x = 1\ndef main(a): pass", arguments: `{"b":1}`, failure: "TypeError", message: "'b'", line: 2},
		"script":           {code: "print(__name__)\n5", request: engine.Request{Mode: engine.Script}, stdout: "__main__\n", result: "null"},
		"variables":        {code: "n + 1", request: engine.Request{Variables: json.RawMessage(`{"n":41}`)}, result: "42"},
		"notebook habits":  {code: "%matplotlib inline\ndisplay([1], 'a')", stdout: "[1]\na\n"},
		"windows file":     {code: "\ufeffx = 1\r\ny = 2\r\nx / 0", failure: "ZeroDivisionError", line: 3},
		"no arguments":     {code: "import argparse\nvars(argparse.ArgumentParser().parse_args())", result: "{}"},
		"await and run":    {code: "import asyncio\n[await asyncio.sleep(0, 1), asyncio.run(asyncio.sleep(0, 2)), await asyncio.sleep(0.001, 3)]", result: "[1,2,3]"},
		"huge integers":    {code: "def main(n): return n + 1", arguments: `{"n":` + strings.Repeat("1", 5000) + "}", result: strings.Repeat("1", 4999) + "2"},
		"a large argument": {code: "def main(text): return len(text)", arguments: `{"text":"` + strings.Repeat("é", 3<<20) + `"}`, result: "3145728"},
		"time zone": {
			code:    "import os, time\n[os.environ['KEY'], time.localtime(0).tm_hour]",
			request: engine.Request{Env: map[string]string{"TZ": "Asia/Tokyo", "KEY": "v"}}, result: `["v",9]`,
		},
		"own modules": {
			code:    "import test\nfor n in 'ab':\n    open(f'{n}.py', 'w').write('x = 1')\n    __import__(n)\ntest.x",
			request: engine.Request{Files: []engine.InputFile{{Name: "test.py", Content: []byte("x = 7")}}},
			result:  "7", files: []string{"a.py", "b.py"},
		},
		"own source": {
			code:   "import inspect\nclass A: pass\ndef f(): pass\n[inspect.getsource(A), inspect.getsource(f), open(__file__).readline()]",
			result: `["class A: pass\n","def f(): pass\n","import inspect\n"]`, files: []string{},
		},
		"beside __file__": {
			code:    "import pathlib\nhere = pathlib.Path(__file__).parent\n(here / 'out.txt').write_text((here / 'in.txt').read_text())",
			request: engine.Request{Files: []engine.InputFile{{Name: "in.txt", Content: []byte("abc")}}},
			result:  "3", files: []string{"out.txt"},
		},
		"no blocked signal": {code: "import signal\nlen(signal.pthread_sigmask(signal.SIG_BLOCK, []))", result: "0"},
		"own interrupts": {
			code:   "import signal\nn = 0\nfor _ in range(3):\n    try: signal.raise_signal(signal.SIGINT)\n    except KeyboardInterrupt: n += 1\nn",
			result: "3",
		},
		"no stray file":    {code: "import os\nos.listdir()", result: "[]"},
		"given imports":    {code: "print(os.sep, sys.argv[1:], traceback.__name__)", request: engine.Request{Sandbox: engine.Sandbox{Imports: []string{"os", "sys", "traceback"}}}, stdout: "/ [] traceback\n"},
		"output directory": {code: "open('artifacts/a.csv', 'w').write('x')", request: engine.Request{OutputDir: "artifacts"}, files: []string{"artifacts/a.csv"}},
	}.run(t, engine.Sandbox{})
}

func TestErrors(t *testing.T) {
	t.Parallel()
	examples{
		"in a library":     {code: "import json\n\njson.loads('{')", failure: "JSONDecodeError", line: 3},
		"syntax":           {code: "print(1)\nif x\n  pass", failure: "SyntaxError", line: 2},
		"syntax in eval":   {code: "\n\n\neval('1 +')", failure: "SyntaxError", line: 3},
		"stray return":     {code: "x = 1\nreturn x", failure: "SyntaxError", line: 2},
		"null byte":        {code: "x = 1\x00", status: engine.StatusError, message: "null bytes"},
		"StopIteration":    {code: "next(iter([]))", failure: "StopIteration", line: 1},
		"recursion":        {code: "def f():\n    f()\nf()", failure: "RecursionError", line: 2},
		"awaited":          {code: "async def f():\n    1 / 0\nawait f()", failure: "ZeroDivisionError", line: 2},
		"group":            {code: "raise ExceptionGroup('both', [KeyError(1), OSError()])", failure: "ExceptionGroup", line: 1},
		"broken __str__":   {code: "class E(Exception):\n    __str__ = None\nraise E", failure: "E", line: 3},
		"huge message":     {code: "raise ValueError('🙂' * 10**6 + '\\ud800')", failure: "ValueError", message: "left out", line: 1},
		"exit(0)":          {code: "print('a')\nexit(0)\nprint('b')", stdout: "a\n"},
		"exit(3)":          {code: "import sys\nsys.exit(3)", failure: "SystemExit", message: "3", line: 2},
		"exit with a text": {code: "exit('no rows')", failure: "SystemExit", message: "no rows"},
		"MemoryError":      {code: "print('a')\nbytes(1 << 60)", status: engine.StatusOutOfMemory, stdout: "a\n", line: 2},
		"read-only place":  {code: "open('/usr/x', 'w')", failure: "OSError", denied: "file", hint: "work directory"},
		"unlisted package": {code: "import invented_by_a_model", failure: "ModuleNotFoundError", message: "glovebox packages add", line: 1},
		"probe":            {code: "import importlib.util\nimportlib.util.find_spec('invented_by_a_model') is None", result: "true"},
		"micropip":         {code: "import micropip\nawait micropip.install('invented-by-a-model>=2')", failure: "ValueError", message: "glovebox packages add", line: 2},
		"on demand":        {code: "import humanize\nhumanize.intcomma(1234)", result: `"1,234"`},
		"micropip, base":   {code: "import micropip\nawait micropip.install(['tabulate'])\nimport tabulate"},
	}.run(t, engine.Sandbox{})
}

func TestExitCodeIsTheProgramsOwn(t *testing.T) {
	t.Parallel()
	if x := enginetest.Shared(t).Run(t, engine.Request{Code: "exit(42)"}); x.ExitCode != 42 {
		t.Errorf("exit code is %d", x.ExitCode)
	}
}

func TestOutputIsNeverLost(t *testing.T) {
	t.Parallel()
	const start = "import ctypes, os, sys\nprint('half', end='')\nsys.stderr.write('way')\n"
	examples{
		"killed":         {code: start + "os.kill(os.getpid(), 9)", status: engine.StatusCrashed, stdout: "half", stderr: "way"},
		"segfault":       {code: start + "ctypes.CDLL(None).printf(b' in C')\nctypes.string_at(0)", status: engine.StatusCrashed, stdout: "half in C", stderr: "way"},
		"in order":       {code: start + "os.system('printf 1')\nsys.stdout.buffer.write(b'\\xff')\nprint(2)", stdout: "half1\ufffd2\n", stderr: "way"},
		"wrapped stdout": {code: "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint('好')", stdout: "好\n"},
		"reconfigured":   {code: "import sys\nsys.stdout.reconfigure(encoding='utf-8')\nprint('好', end='')", stdout: "好"},
		"threads keep to their lines": {
			code:   "from concurrent.futures import ThreadPoolExecutor as T\nlist(T(4).map(lambda _: print('a', 'b'), range(400)))",
			stdout: strings.Repeat("a b\n", 400),
		},
		"as at exit": {code: `
import atexit, threading
atexit.register(print, "handler")
threading.Timer(0.02, print, ["timer"]).start()
threading.Thread(target=threading.Event().wait, daemon=True).start()`, stdout: "timer\nhandler\n"},
	}.run(t, engine.Sandbox{})
}

func TestFilesLeftOpenAreCompleted(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	x := rig.Run(t, example{code: `
import gzip, zipfile
plain, packed, archive = open("a.txt", "w"), gzip.open("b.gz", "wt"), zipfile.ZipFile("c.zip", "w")
plain.write("a"); packed.write("b"); archive.writestr("c", "c")
1 / 0`}.asRequest())
	read := example{code: "import gzip, zipfile\nopen('a.txt').read() + (gzip.open('b.gz').read() + zipfile.ZipFile('c.zip').read('c')).decode()", result: `"abc"`}
	for _, file := range x.Files {
		read.request.Files = append(read.request.Files, engine.InputFile{Name: file.Name, Content: enginetest.Content(file)})
	}
	read.check(t, rig.Run(t, read.asRequest()))
}

func TestWorkerProcesses(t *testing.T) {
	t.Parallel()
	const define = "import multiprocessing as mp\nBASE = 10\ndef add(n): return BASE + n\n"
	pool := func(method string) string { return "mp.get_context(" + method + ").Pool(1).map(add, [1, 2])" }
	examples{
		"default":         {code: define + pool(""), result: "[11,12]"},
		"spawn":           {code: define + pool("'spawn'"), result: "[11,12]"},
		"forkserver":      {code: define + pool("'forkserver'"), result: "[11,12]"},
		"spawn from main": {code: define + "def main(): return " + pool("'spawn'"), arguments: "{}", result: "[11,12]"},
		"spawn, guarded":  {code: define + "BASE = int('20')\nif __name__ == '__main__': print(" + pool("'spawn'") + ")", stdout: "[21, 22]\n"},
		"executor": {
			code:      define + "from concurrent.futures import ProcessPoolExecutor as P\ndef main(): return list(P(2).map(add, [1, 2]))",
			arguments: "{}", result: "[11,12]",
		},
		"an executor that closes its pipe as it is woken to exit": {code: `
import time
from concurrent.futures import ProcessPoolExecutor as P
busy, ending = P(1), P(1)
ending.submit(abs, 1).result()
busy.submit(time.sleep, 0.2).add_done_callback(lambda _: print("finished"))
pipe = ending._executor_manager_thread_wakeup._writer
def lose_the_race(_):
    del pipe.send_bytes
    raise OSError(9, "Bad file descriptor")
pipe.send_bytes = lose_the_race`, stdout: "finished\n"},
		"joblib": {
			code:      define + "from joblib import Parallel, delayed\ndef main(): return Parallel(2)(delayed(add)(n) for n in (1, 2))",
			arguments: "{}", result: "[11,12]",
		},
		"a child ends with the code": {code: `
import os
codes = []
for ending in "pass", "exit(4)", "1 / 0":
    if not os.fork():
        exec(ending)
        break
    codes.append(os.waitstatus_to_exitcode(os.wait()[1]))
codes`, result: "[0,4,1]", stderr: "ZeroDivisionError"},
	}.run(t, engine.Sandbox{})
	inSession(t, engine.Sandbox{}, example{code: define + "print('once')"}, example{code: pool("'spawn'"), result: "[11,12]"})
}

func TestSiblingsShareNoRandomState(t *testing.T) {
	t.Parallel()
	const code = `
import multiprocessing, random, numpy, matplotlib
[str(x) for x in (random.random(), numpy.random.rand(), bytes(multiprocessing.current_process().authkey))]`
	seen := map[string]bool{}
	for range 2 {
		var drawn []string
		x := enginetest.Shared(t).Run(t, engine.Request{Code: code, Timeout: time.Minute})
		if err := json.Unmarshal(x.Result, &drawn); err != nil {
			t.Fatal(err, x.Error)
		}
		for _, value := range drawn {
			if seen[value] {
				t.Errorf("two sandboxes drew %s", value)
			}
			seen[value] = true
		}
	}
}
