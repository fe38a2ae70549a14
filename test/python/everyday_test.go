package python

import (
	"encoding/json"
	"strings"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

// everydayCase is a piece of ordinary code that is known to go wrong on other sandboxes.
type everydayCase struct {
	ID      string
	Request struct {
		Code      string
		Arguments json.RawMessage
	}
	Expect struct {
		Status         engine.Status
		Result         json.RawMessage
		Images         *int
		ErrorName      string   `json:"error_name"`
		ErrorLine      int      `json:"error_line"`
		StdoutContains []string `json:"stdout_contains"`
		StderrLacks    []string `json:"stderr_lacks"`
	}
}

func TestEverydayCodeUnderBothPolicies(t *testing.T) {
	t.Parallel()
	writesFiles := map[string]bool{"write-scratch-files": true, "excel-round-trip": true}
	for line := range strings.Lines(testdata(t, "everyday.jsonl")) {
		var c everydayCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		for _, policy := range []engine.Policy{engine.Standard, engine.Strict} {
			if policy == engine.Strict && writesFiles[c.ID] {
				continue
			}
			t.Run(c.ID+"/"+string(policy), func(t *testing.T) {
				t.Parallel()
				request := example{code: c.Request.Code, arguments: string(c.Request.Arguments)}.asRequest()
				request.Policy = policy
				c.check(t, enginetest.Shared(t).Run(t, request))
			})
		}
	}
}

func (c everydayCase) check(t *testing.T, x *engine.Execution) {
	want := c.Expect
	e := example{status: want.Status, result: string(want.Result), failure: want.ErrorName, line: want.ErrorLine}
	if e.stderr, e.images = x.Stderr, len(x.Images); want.Images != nil {
		e.images = *want.Images
	}
	e.check(t, x)
	for _, text := range want.StdoutContains {
		if !strings.Contains(x.Stdout, text) {
			t.Errorf("stdout %q lacks %q", x.Stdout, text)
		}
	}
	for _, text := range want.StderrLacks {
		if strings.Contains(x.Stderr, text) {
			t.Errorf("stderr %q has %q", x.Stderr, text)
		}
	}
}
