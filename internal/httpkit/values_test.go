package httpkit_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"glovebox/internal/budget"
	"glovebox/internal/httpkit"
)

func TestABodyOfTinyValuesIsClaimedForOrRefused(t *testing.T) {
	gate := newGate()
	gate.Budget = budget.New(256<<20, func() (budget.File, error) { return nil, os.ErrInvalid })
	type shared struct {
		Names []string `json:"names"`
	}
	claimed := func(w http.ResponseWriter, r *http.Request) error {
		var body struct {
			shared
			Code      string          `json:"code"`
			Arguments json.RawMessage `json:"arguments"`
			Variables map[string]any  `json:"variables"`
			Results   []*struct {
				Value json.RawMessage `json:"value"`
			} `json:"results"`
		}
		if err := httpkit.ReadLooseJSON(r, &body); err != nil {
			return err
		}
		_, err := fmt.Fprintf(w, "claims %d MiB", gate.Budget.Used()>>20)
		return err
	}
	list := func(member string, count int) string { return "[" + strings.Repeat(member+",", count-1) + member + "]" }
	many := list("0", 600_000)
	for _, c := range []struct {
		body   string
		status int
		text   string
	}{
		{`{"variables": {"a": ` + many + `}}`, 413, "more than 500000 values"},
		{`{"arguments": [{}], "VARIABLE\u0053": {"arguments": ` + many + `}}`, 413, "more than 500000 values"},
		{`{"code": "\\", "names": ` + list(`""`, 600_000) + `}`, 413, "more than 500000 values"},
		{`{"results": ` + list("{}", 300_000) + `}`, 413, "more than 500000 values"},
		{`{"variables": {"a": ` + list("0", 100_000) + `}}`, 200, "claims 24 MiB"},
		{`{"variables": {"a": ` + list("0", 20_000) + `}}`, 200, "claims 4 MiB"},
		// What is not taken apart costs only its text.
		{`{"arguments": {"a": ` + many + `}}`, 200, "claims 1 MiB"},
		{`{"results": [{"value": 1}, {"value": ` + many + `}]}`, 200, "claims 1 MiB"},
		{`{"unknown": ` + many + `}`, 200, "claims 1 MiB"},
		{`{"code": "\"` + many + `"}`, 200, "claims 1 MiB"},
		{strings.Repeat(`]}:,`, 1000) + `{"`, 422, "not valid JSON"},
	} {
		expect(t, send(gate, claimed, "POST /private", c.body, "Content-Type", "application/json"), c.status, c.text)
	}
}
