package python

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
)

var bash = engine.Sandbox{Language: engine.Bash}

func inBash(e example) example {
	e.request.Language = engine.Bash
	return e
}

func TestShell(t *testing.T) {
	t.Parallel()
	examples{
		"a pipeline":    {code: "printf 'b,2\\na,1\\n' > /mnt/data/t.csv; awk -F, '{print $1}' t.csv | sort", stdout: "a\nb\n", files: []string{"t.csv"}},
		"line numbers":  {code: "true\nnope", failure: "ExitStatus", message: "127", hint: "not found", stderr: "bash: line 2: nope: command not found"},
		"a broken pipe": {code: "yes | head -1", stdout: "y\n"},
		"a signal":      {code: "kill -TERM $$", failure: "ExitStatus", message: "Terminated"},
		"from Windows":  {code: "echo a\r\necho b\r\n", stdout: "a\nb\n"},
		"a long script": {code: "wc -c <<'E'\n" + strings.Repeat("it's\n", 50_000) + "E", stdout: "250000\n"},
		"left running":  {code: "sleep 1000 & echo done", stdout: "done\n"},
		"node":          {code: `echo 'import _ from "lodash"; console.log(_.sum([1, 2]))' > /tmp/a.mjs; node /tmp/a.mjs`, stdout: "3\n"},
		"what it is given": {
			code:    `read -r line; echo "$line|$text|$list|$E"`,
			request: engine.Request{Stdin: "in\n", Variables: json.RawMessage(`{"text": "it's $(id)", "list": [1]}`), Env: map[string]string{"E": "'`id`"}},
			stdout:  "in|it's $(id)|[1]|'`id`\n",
		},
		"packages": {
			code:   "pip install -q humanize; python3 -c 'import humanize'; python3 -X dev -c 'import humanize; print(1)'; pip install no-such-name",
			stdout: "1\n", stderr: "ask the operator", failure: "ExitStatus",
		},
		"pictures": {
			code: `
python3 - <<'E'
from PIL import Image
for name in 'a.png', 'b.jpg': Image.new('RGB', (2, 2)).save(name)
E
echo text > c.png`,
			request: engine.Request{Files: []engine.InputFile{{Name: "given.png", Content: []byte("\x89PNG\r\n\x1a\n")}}},
			images:  2, files: []string{"a.png", "b.jpg", "c.png"},
		},
		"/mnt/data as a directory": {
			code: `touch a; ls -l /mnt/data | grep -c ' a$'; find /mnt/data -type f; du -a /mnt/data | wc -l
cp -r /mnt/data /tmp/copy; test ! -L /tmp/copy && tar cP /mnt/data | tar tP | wc -l; ls none 2>&1 | cut -c-9`,
			stdout: "1\n/mnt/data/a\n2\n2\nls: canno\n",
		},
		"another sandbox's directory": {code: "mkdir /mnt/outputs", failure: "ExitStatus", stderr: "Read-only", hint: "/mnt/data"},
		"a virtual environment": {
			code:   "python3 -m venv /tmp/v && . /tmp/v/bin/activate && pip install -q pandas && /tmp/v/bin/python -c 'import pandas; print(1)' && deactivate",
			stdout: "1\n",
		},
		"a name that bash lacks": {code: "echo ran", request: engine.Request{Variables: json.RawMessage(`{"a-b": 1}`)}, failure: "ExitStatus", message: "a-b"},
		"a NUL in a value":       {code: "echo ran", request: engine.Request{Variables: json.RawMessage(`{"a": "\u0000"}`)}, failure: "ExitStatus", message: "NUL"},
		"a habit from pandas 2": {
			code: `python3 -c 'import pandas; pandas.DataFrame().append(1)'`, failure: "ExitStatus", stderr: "AttributeError", hint: "pd.concat",
		},
		"a document in /tmp": {code: "echo 1 > /tmp/out.csv", stderr: "/tmp/out.csv"},
	}.run(t, bash)
}

func TestASessionMixesTheShellAndPython(t *testing.T) {
	t.Parallel()
	last := inSession(t, engine.Sandbox{},
		example{code: "x = 6; open('n', 'w').write('7')"},
		inBash(example{code: "mkdir d; cd d; export K=$(cat ../n); L=(a 'b\nc'); f() { echo f$1; }; unset USER; set -e; false", failure: "ExitStatus"}),
		inBash(example{code: "trap 'echo bye' EXIT; false; sleep 1000 & job=$!", stdout: "bye\n"}),
		inBash(example{code: "M=1; timeout 1000 sleep 1001", request: engine.Request{Timeout: time.Second}, status: engine.StatusTimeout}),
		inBash(example{
			code:   `printenv K; echo "$PWD ${L[1]} $USER$M"; f 1; kill -0 $job && ! grep -qs '100[1]' /proc/[0-9]*/cmdline`,
			stdout: "7\n/work/d b\nc 1\nf1\n",
		}),
		inBash(example{code: "declare -i N=1"}),
		inBash(example{
			code: `echo "$L|$N"`, stdout: "($(id))|2 pears\n",
			request: engine.Request{Variables: json.RawMessage(`{"L": "($(id))", "N": "2 pears"}`)},
		}),
		example{code: "x * int(open('n').read())", result: "42"},
		inBash(example{code: "exit 3", failure: "ExitStatus"}),
	)
	if last.ExitCode != 3 {
		t.Errorf("the exit code is %d", last.ExitCode)
	}
}

func TestWhatAShellRefuses(t *testing.T) {
	t.Parallel()
	for want, request := range map[string]engine.Request{
		"strict policy":   {Sandbox: engine.Sandbox{Policy: engine.Strict}},
		"allowed_imports": {Sandbox: engine.Sandbox{AllowedImports: []string{"numpy"}}},
		"no main":         {Arguments: json.RawMessage("{}")},
		"NUL":             {Code: "echo \x00"},
	} {
		request.Language = engine.Bash
		_, err := enginetest.Shared(t).Engine.Run(t.Context(), enginetest.Caller, request)
		if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

func TestStdinLastsOneCall(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é\n", 1<<20)
	for _, policy := range []engine.Policy{engine.Standard, engine.Strict} {
		const inNode = "require('fs').readFileSync(0, 'utf8')"
		node := engine.Sandbox{Language: engine.Node}
		inSession(t, engine.Sandbox{Policy: policy},
			example{code: "import sys; input(), len(sys.stdin.read(9))", request: engine.Request{Stdin: long}, result: `["é", 9]`},
			example{code: "sys.stdin.read()", result: `""`},
			example{code: inNode, request: engine.Request{Sandbox: node, Stdin: "a"}, result: `"a"`},
			example{code: "(await process.stdin.toArray()).join()", request: engine.Request{Sandbox: node, Stdin: "b"}, result: `"b"`},
			example{code: inNode, request: engine.Request{Sandbox: node}, result: `""`},
		)
	}
}

func TestAStoredFileAsInput(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	asset := testkit.Must(rig.Store.PutAsset(t.Context(), enginetest.Caller, "a.txt", "text/plain", strings.NewReader("kept")))
	e := example{code: "open('in/b.txt').read()", result: `"kept"`, files: []string{}}
	e.request.Files = []engine.InputFile{{Name: "in/b.txt", Asset: asset.ID}}
	e.check(t, rig.Run(t, e.asRequest()))
	_, err := rig.Engine.Run(t.Context(), store.Caller{Owner: store.Owner{Key: "another"}}, e.asRequest())
	if fault.KindOf(err) != fault.NotFound {
		t.Errorf("another owner got %v", err)
	}
}

func TestTheWarmPython3AgreesWithTheRealOne(t *testing.T) {
	t.Parallel()
	e := example{code: testdata(t, "python3.sh"), stdout: "by its first line\nTrue\nFalse\n"}
	x := enginetest.Shared(t).Run(t, inBash(e).asRequest())
	if e.check(t, x); t.Failed() {
		t.Log(x.Stdout)
	}
}
