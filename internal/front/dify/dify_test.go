package dify_test

import (
	"bytes"
	"encoding/base64"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"glovebox/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type outcome struct {
	Stdout, Stderr, Error string
	ExitCode              int `json:"exit_code"`
}

func run(t *testing.T, c servertest.Client, language, preload, code string) outcome {
	t.Helper()
	var reply struct{ Data outcome }
	c.Post(t, "/v1/sandbox/run", map[string]any{"language": language, "code": code, "preload": preload, "enable_network": true}).
		Want(t, http.StatusOK, `{"code":0,"message":"success","data":{`).Decode(t, &reply)
	return reply.Data
}

// Dify appends a call of main to a node's code, with the inputs in base64, and looks for its tags in stdout.
func pythonNode(code, inputs, render string) string {
	return code + `
import json
from base64 import b64decode
returned = main(**json.loads(b64decode('` + base64.StdEncoding.EncodeToString([]byte(inputs)) + `').decode('utf-8')))
print(f'<<RESULT>>{` + render + `}<<RESULT>>')
`
}

func TestNodesAsDifyBuildsThem(t *testing.T) {
	for name, c := range map[string]struct{ language, preload, code, want string }{
		"pandas": {
			language: "python3", want: `{"north": 9, "south": 7}`,
			code: pythonNode("import pandas as pd\ndef main(rows):\n    return pd.DataFrame(rows, columns=['shop', 'units']).groupby('shop').units.sum().to_dict()",
				`{"rows": [["north", 4], ["south", 7], ["north", 5]]}`, "json.dumps(returned)"),
		},
		"a Jinja2 template": {
			language: "python3", want: "Hello, 世界 and Ada",
			preload: "import jinja2\nif __name__ == '__main__':\n    greeting = 'Hello'",
			code: pythonNode("def main(**inputs):\n    return jinja2.Template(greeting + ', {{ names | join(\" and \") }}').render(**inputs)",
				`{"names": ["世界", "Ada"]}`, "returned"),
		},
		"inputs past the limit on code": {
			language: "python3", want: "5000000",
			code: pythonNode("def main(text): return len(text)", `{"text": "`+strings.Repeat("x", 5e6)+`"}`, "returned"),
		},
		"JavaScript": {
			language: "nodejs", want: `{"sum":3}`,
			code: "function main({ a, b }) { return { sum: a + b } }\n" +
				"var inputs = JSON.parse(Buffer.from('eyJhIjoxLCJiIjoyfQ==', 'base64').toString('utf-8'))\n" +
				"console.log(`<<RESULT>>${JSON.stringify(main(inputs))}<<RESULT>>`)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, servertest.Shared(t).Client, c.language, c.preload, c.code)
			if want := (outcome{Stdout: "<<RESULT>>" + c.want + "<<RESULT>>\n"}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestOnlyAFailureIsAnError(t *testing.T) {
	c := servertest.Shared(t).Client
	if got := run(t, c, "python3", "", "print(os.sep, traceback.__name__, file=sys.stderr)\n1"); got != (outcome{Stderr: "/ traceback\n"}) {
		t.Errorf("a note on stderr gave %+v", got)
	}
	if got := run(t, c, "python3", "", "print('so far')\n1/0"); got.Stdout != "so far\n" || got.ExitCode != 1 || !strings.Contains(got.Error, "ZeroDivisionError") {
		t.Errorf("an exception gave %+v", got)
	}
	if got := run(t, c, "python3", "", pythonNode("def main(): return 'x' * 5_000_000", "{}", "returned")); got.ExitCode != 1 || !strings.Contains(got.Error, "limits.output") {
		t.Errorf("a result past the limit gave %d, %q", got.ExitCode, got.Error)
	}
	if got := run(t, c, "python3", "", "print('x' * 5_000_000, file=sys.stderr)\nprint(1)"); got.Stdout != "1\n" || got.Error != "" {
		t.Errorf("stderr past the limit gave %q, %q", got.Stdout, got.Error)
	}
	if got := run(t, c, "python3", "", "sys.exit(3)"); got.ExitCode != 3 || got.Error == "" {
		t.Errorf("an exit gave %+v", got)
	}
}

func TestForms(t *testing.T) {
	s := servertest.Shared(t)
	s.With("Content-Type", "application/x-www-form-urlencoded").
		Post(t, "/v1/sandbox/run", url.Values{"language": {"python3"}, "code": {"print(1 + 1)"}}.Encode()).Want(t, http.StatusOK, `"stdout":"2\n"`)

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_, _, _ = form.WriteField("language", "python3"), form.WriteField("code", "print(3)"), form.Close()
	browser := s.With("Content-Type", form.FormDataContentType())
	browser.Post(t, "/v1/sandbox/run", body.Bytes()).Want(t, http.StatusOK, `"stdout":"3\n"`)
	browser.With("Origin", "https://page.example").Post(t, "/v1/sandbox/run", body.Bytes()).Want(t, http.StatusForbidden, `"code":-403`)
}

func TestTheService(t *testing.T) {
	s := servertest.Start(t, "[limits]\ntimeout = '300ms'", "GLOVEBOX_API_KEY=right")
	s.Get(t, "/health").Want(t, http.StatusOK, `"ok"`)
	s.With("X-Api-Key", "wrong").Post(t, "/v1/sandbox/run", "{}").Want(t, http.StatusUnauthorized, `"code":-401`)

	c := s.With("X-Api-Key", "right")
	c.Post(t, "/v1/sandbox/run", `{"language": "go", "code": "1"}`).Want(t, http.StatusBadRequest, `"code":-400`, "unsupported language", `"data":null`)
	c.Post(t, "/v1/sandbox/run", `{"language": "python3"}`).Want(t, http.StatusBadRequest, "code is required")
	c.Get(t, "/v1/sandbox/dependencies?language=python3").Want(t, http.StatusOK, `"data":{"dependencies":[`, `{"name":"pandas","version":"3.`)
	if got := run(t, c, "python3", "", "while True: pass"); got.Error != "error: timeout" || got.ExitCode != -1 {
		t.Errorf("a timeout gave %+v", got)
	}
}
