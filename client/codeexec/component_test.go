package codeexec_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"glovebox/client/codeexec"
	"glovebox/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func component(t *testing.T, language, script string, outputs ...string) *codeexec.Component {
	c := &codeexec.Component{Params: codeexec.Params{Language: language, Script: script}, Host: servertest.Shared(t).URL}
	for _, name := range outputs {
		c.Outputs = append(c.Outputs, codeexec.Output{Name: name, Value: "unset"})
	}
	return c
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestResultsAreSpreadOverTheOutputs(t *testing.T) {
	for name, c := range map[string]struct{ language, script, want string }{
		"a tuple, in order":   {"python3", "def main(): return 1, 'x'", `{"_own":"unset","a":"x","b":1}`},
		"a dict, by key":      {"", "def main(): return {'a': 10**20, 'c': 3, '_own': 4}", `{"_own":"unset","a":100000000000000000000,"b":"unset"}`},
		"a value, to all":     {"Python", "def main(): print('noise'); return '(1, 2)'", `{"_own":"unset","a":"(1, 2)","b":"(1, 2)"}`},
		"a list is one value": {"python", "def main(): return [1, 2]", `{"_own":"unset","a":[1,2],"b":[1,2]}`},
		"nothing, but prints": {"python", "def main(): print('hi', end='')", `{"_own":"unset","a":"hi","b":"hi"}`},
		"an object":           {"JavaScript", "exports.main = async () => ({a: true, b: null})", `{"_own":"unset","a":true,"b":null}`},
	} {
		outputs, err := component(t, c.language, c.script, "b", "_own", "a").Invoke(t.Context(), nil)
		if got := asJSON(t, outputs); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestArgumentsComeFromInputsThenFromTheWorkflow(t *testing.T) {
	c := component(t, "python", "def main(**given): return given")
	c.Arguments = map[string]string{"city": "begin@city", "count": "begin@count", "spare": ""}
	c.Workflow = codeexec.Variables{"begin@city": "東京", "begin@count": 5}
	outputs, err := c.Invoke(t.Context(), map[string]any{"count": 0, "unrelated": 1})
	if got := asJSON(t, outputs); err != nil || got != `{"result":{"city":"東京","count":0,"spare":null}}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAModelCanCallItAsATool(t *testing.T) {
	tool := codeexec.Metadata()
	if schema := asJSON(t, tool.Parameters); !strings.Contains(schema, `"required":["lang","script"]`) {
		t.Errorf("the schema is %s", schema)
	}
	_, examples, _ := strings.Cut(tool.Description, "\nPython:\n")
	python, javascript, _ := strings.Cut(examples, "\nJavaScript:\n")
	for want, inputs := range map[string]map[string]any{
		`{"result":285}`:     {"lang": "python", "script": python},
		`{"result":[1,2,3]}`: {"lang": "javascript", "script": javascript},
	} {
		outputs, err := component(t, "", "", "result").Invoke(t.Context(), inputs)
		if got := asJSON(t, outputs); err != nil || got != want {
			t.Errorf("its own example gave %s, %v", got, err)
		}
	}
}

func TestEveryFailureSetsTheErrorOutput(t *testing.T) {
	for want, change := range map[string]func(*codeexec.Component){
		"ZeroDivisionError":        func(c *codeexec.Component) { c.Script = "def main(): return 1 / 0" },
		"a tuple of length 2":      func(c *codeexec.Component) { c.Script = "def main(): return 1, 2" },
		`the keys ["A"]`:           func(c *codeexec.Component) { c.Script = "def main(): return {'A': 1}" },
		"the script is empty":      func(c *codeexec.Component) { c.Script = " " },
		`language "ruby"`:          func(c *codeexec.Component) { c.Language = "ruby" },
		"declared twice":           func(c *codeexec.Component) { c.Outputs = append(c.Outputs, c.Outputs[0]) },
		`refers to "begin@gone"`:   func(c *codeexec.Component) { c.Arguments = map[string]string{"x": "begin@gone"} },
		"the sandbox answered 404": func(c *codeexec.Component) { c.Host += "/elsewhere" },
	} {
		c := component(t, "python", "def main(): return 1", "a")
		change(c)
		outputs, err := c.Invoke(t.Context(), nil)
		if err == nil || !strings.Contains(err.Error(), want) || outputs[codeexec.ErrorOutput] != err.Error() || outputs["a"] != "unset" {
			t.Errorf("%s: got %v, %v", want, outputs, err)
		}
	}
}

func TestTheEnvironmentGivesHostAndTimeout(t *testing.T) {
	c := component(t, "python", "import time\ndef main(): time.sleep(600)")
	t.Setenv("SANDBOX_HOST", strings.TrimPrefix(c.Host, "http://"))
	c.Host = ""
	t.Setenv("COMPONENT_EXEC_TIMEOUT", "1")
	if _, err := c.Invoke(t.Context(), nil); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "within 1s") {
		t.Errorf("got %v", err)
	}
	t.Setenv("COMPONENT_EXEC_TIMEOUT", "soon")
	if _, err := c.Invoke(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "COMPONENT_EXEC_TIMEOUT") {
		t.Errorf("got %v", err)
	}
}

func TestParamsKeepTheirStoredForm(t *testing.T) {
	const stored = `{"lang":"nodejs","script":"x","arguments":{"city":"begin@city"},` +
		`"outputs":{"z":{"type":"string","value":""},"a":{"type":"number","value":0}}}`
	var params codeexec.Params
	if err := json.Unmarshal([]byte(stored), &params); err != nil {
		t.Fatal(err)
	}
	if got := asJSON(t, params); got != stored || params.Check() != nil {
		t.Errorf("got %s, %v", got, params.Check())
	}
	if form := asJSON(t, params.InputForm()); form != `{"city":{"name":"city","type":"line"}}` {
		t.Errorf("the form is %s", form)
	}
}
