package ragflow_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/front/ragflow"
	"glovebox/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func request(language, code, arguments string) map[string]any {
	return map[string]any{
		"code_b64": base64.StdEncoding.EncodeToString([]byte(code)), "language": language,
		"arguments": json.RawMessage(arguments), "something_newer": true,
	}
}

// generations prints what each generation of RAGFlow's client makes of a reply.
// The first one's eval has no builtins here, and so can only build data.
const generations = `
import ast, json, sys
reply = json.load(sys.stdin.buffer)
def first():
    return "failed" if reply["stderr"] else repr(eval(reply["stdout"], {"__builtins__": {}}))
def second():
    if reply["stderr"]:
        return "failed"
    try:
        return repr(json.loads(reply["stdout"].strip()))
    except ValueError:
        return repr(ast.literal_eval(reply["stdout"].strip()))
def third():
    if reply["stderr"] and not (reply["stdout"].strip() or reply["result"] or reply["artifacts"]):
        return "failed"
    assert reply["result"]["present"] is True and reply["result"]["type"] == "json"
    return repr(reply["result"]["value"])
print(first(), second(), third(), sep=" | ")
`

func TestEveryGenerationOfClientGetsTheValue(t *testing.T) {
	thrice := func(value string) string { return value + " | " + value + " | " + value }
	for name, c := range map[string]struct{ language, code, arguments, want string }{
		"a dict, in its order": {
			"python", "import warnings\ndef main(z, a):\n print('noise'); warnings.warn('old')\n return {'z': z + 1, 'a': a, 'ok': True}",
			`{"z": 9007199254740995, "a": null}`, thrice("{'z': 9007199254740996, 'a': None, 'ok': True}"),
		},
		"a tuple":                   {"python", "def main(): return 60*60, 'x'", "null", "(3600, 'x') | (3600, 'x') | [3600, 'x']"},
		"text that looks like data": {"python", "def main(): return '[1, 2]'", "{}", thrice("'[1, 2]'")},
		"text that looks like code": {"python", "def main(): print('1 + 1')", "{}", `'1 + 1\n' | '1 + 1\n' | None`},
		"a missing value":           {"python", "def main(): print('noise'); return float('nan')", "{}", thrice("None")},
		"nothing from JavaScript":   {"nodejs", "function main() { console.log('said') }", "{}", `'said\n' | 'said\n' | None`},
		"a guard on __name__":       {"python", "def main(): return 1\nif __name__ == '__main__': 1/0", "{}", thrice("1")},
		"an exception":              {"python", "def main():\n print('so far'); open('artifacts/a.csv', 'w').write('1'); 1/0", "{}", thrice("failed")},
		"main exported":             {"nodejs", "module.exports = { main: async ({ n }) => [n, typeof require('axios').get] }", `{"n": 2}`, thrice("[2, 'function']")},
		"main not exported":         {"nodejs", "function main() { console.error('noise'); return { ok: false } }", "{}", thrice("{'ok': False}")},
	} {
		t.Run(name, func(t *testing.T) {
			reply := servertest.Shared(t).Post(t, "/run", request(c.language, c.code, c.arguments)).Want(t, http.StatusOK)
			if got := ragflow.RunPython(t, generations, bytes.NewReader(reply.Body)); got != c.want {
				t.Errorf("the clients got %s\nwant %s\nfrom %s", got, c.want, reply.Body)
			}
		})
	}
}

func TestOutcomes(t *testing.T) {
	s := servertest.Start(t, "", "SANDBOX_TIMEOUT=3s", "SANDBOX_MAX_MEMORY=64m")
	keys := strings.Fields(`artifacts detail exit_code logs memory_used_kb resource_limit_type result
		runtime_error_type status stderr stdout time_used_ms unauthorized_access_type`)
	for body, want := range map[string][]string{
		"print('said'); return 1":        {`"status":"success"`, `"exit_code":0`, `"logs":"said\n"`},
		"print('x' * (5 << 20))":         {`"status":"resource_limit_exceeded"`, `"resource_limit_type":"output"`, "limits.output"},
		"raise KeyError('k')":            {`"status":"program_error"`, `"exit_code":1`, `"runtime_error_type":"nonzero_exit"`, "KeyError"},
		"import time; time.sleep(20)":    {`"status":"resource_limit_exceeded"`, `"exit_code":-124`, `"resource_limit_type":"time"`},
		"return len(b'x' * (200 << 20))": {`"status":"resource_limit_exceeded"`, `"exit_code":-137`, `"resource_limit_type":"memory"`},
		"open('/usr/lib/new-file', 'w')": {`"status":"unauthorized_access"`, `"exit_code":1`, `"unauthorized_access_type":"file_access"`},
	} {
		t.Run(body, func(t *testing.T) {
			t.Parallel()
			var reply map[string]any
			s.Post(t, "/run", request("python", "def main(): "+body, "{}")).Want(t, http.StatusOK, want...).Decode(t, &reply)
			if got := slices.Sorted(maps.Keys(reply)); !slices.Equal(got, keys) {
				t.Errorf("the keys are %v", got)
			}
		})
	}
}

func TestNoCapacityIsAReply(t *testing.T) {
	s := servertest.Start(t, "[limits]\nconcurrency = 1\nqueue = 0")
	busy := s.With("Accept", "text/event-stream").Open(t, http.MethodPost, "/v1/run", `{"code": "import time; print(flush=True); time.sleep(25)"}`)
	defer busy.Body.Close()
	s.Post(t, "/run", request("python", "def main(): pass", "{}")).
		Want(t, http.StatusOK, `"status":"program_runner_error"`, `"exit_code":-10`, `"detail":"no_available_container"`)
}

func TestArtifacts(t *testing.T) {
	const code = `
import matplotlib.pyplot as plt
from pathlib import Path
def main(tables):
    for n in range(tables):
        Path(f"artifacts/t{n}.csv").write_text("a,b")
    Path("artifacts/tool.exe").write_text("no")
    Path("artifacts/huge.json").write_bytes(b"0" * (10 * 2**20 + 1))
    Path("elsewhere.csv").write_text("no")
    plt.figure(figsize=(1, 1)).add_subplot().plot([1])
    plt.savefig("artifacts/saved.png")
    plt.figure(figsize=(1, 1)).add_subplot().plot([2])
`
	artifacts := func(tables int) (list []string) {
		var reply struct {
			Artifacts []struct {
				Name     string `json:"name"`
				MimeType string `json:"mime_type"`
				Size     int    `json:"size"`
				Content  []byte `json:"content_b64"`
			}
		}
		servertest.Shared(t).Post(t, "/run", request("python", code, fmt.Sprintf(`{"tables": %d}`, tables))).
			Want(t, http.StatusOK, `left out \"huge.json\"`).Decode(t, &reply)
		for _, a := range reply.Artifacts {
			if list = append(list, a.Name+" "+a.MimeType); a.Size == 0 || a.Size != len(a.Content) {
				t.Errorf("%s has %d bytes, and says %d", a.Name, len(a.Content), a.Size)
			}
		}
		return list
	}
	if got, want := artifacts(1), []string{"saved.png image/png", "t0.csv text/csv", "figure_1.png image/png"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := artifacts(12); len(got) != 10 {
		t.Errorf("got %v, want ten", got)
	}
}

func TestBadRequests(t *testing.T) {
	for body, cause := range map[string]string{
		`{}`:                                  "code_b64 is required",
		`{"code_b64": "no!"}`:                 "not valid base64",
		`{"code_b64": "MQ\n=="}`:              "not valid base64",
		`{"code_b64": "/w=="}`:                "UTF-8",
		`{"code_b64": "", "language": "go"}`:  "unknown language",
		`{"code_b64": "", "arguments": [1]}`:  "arguments must be an object",
		`{"code_b64": "", "arguments": {"a"}`: "not valid JSON",
	} {
		servertest.Shared(t).Post(t, "/run", body).Want(t, http.StatusUnprocessableEntity, `{"detail":[{"loc":["body"`, cause)
	}
}
