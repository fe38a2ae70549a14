package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/big"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"glovebox/client"
	"glovebox/internal/engine"
	"glovebox/internal/jail"
	"glovebox/internal/testkit/servertest"
	"glovebox/internal/testkit/usertest"
)

// needWrites are the cases that the strict policy must refuse.
var needWrites = []string{"write-scratch-files", "excel-round-trip", "file-rewritten"}

// An acceptanceCase is a small program of a kind that fails on other sandboxes:
// one step in a new sandbox, or several in a session.
type acceptanceCase struct {
	acceptanceStep

	ID       string
	Language string
	Steps    []acceptanceStep
}

type acceptanceStep struct {
	Request map[string]json.RawMessage
	Expect  struct {
		Status         client.Status   `json:"status"`
		Result         json.RawMessage `json:"result"`
		ErrorName      string          `json:"error_name"`
		ErrorLine      *int            `json:"error_line"`
		Images         *int            `json:"images"`
		Files          []string        `json:"files"`
		Displays       []string        `json:"displays"`
		StdoutContains []string        `json:"stdout_contains"`
		StdoutLacks    []string        `json:"stdout_lacks"`
		StderrContains []string        `json:"stderr_contains"`
		StderrLacks    []string        `json:"stderr_lacks"`
	}
}

func TestAcceptance(t *testing.T) {
	own, files := serve(t), []string{"one_shot", "sessions"}
	t.Run("standard", func(t *testing.T) { accept(t, own.Client, engine.Standard, files...) })
	t.Run("strict", func(t *testing.T) { accept(t, own.Client, engine.Strict, files...) })
	if os.Geteuid() != 0 {
		return // that was the ordinary user
	}
	t.Run("as an ordinary user", func(t *testing.T) { accept(t, serveAsOrdinaryUser(t), engine.Standard, files...) })
}

func serveAsOrdinaryUser(t *testing.T) servertest.Client {
	t.Helper()
	binary, err := exec.LookPath("glovebox")
	if err != nil {
		t.Fatal(err)
	}
	ordinary := start(t, usertest.Command(t, binary, "serve", "--listen", "127.0.0.1:0"))
	var info struct{ Isolation jail.Layers }
	if ordinary.Get(t, "/v1/info").Decode(t, &info); info.Isolation.GuestUID != usertest.ID {
		t.Errorf("guests run as %d", info.Isolation.GuestUID)
	}
	return ordinary.Client
}

func accept(t *testing.T, c servertest.Client, policy engine.Policy, files ...string) {
	t.Helper()
	for _, each := range readCases(t, files) {
		t.Run(each.ID, func(t *testing.T) {
			path, steps := "/v1/run", each.Steps
			if steps == nil {
				each.Request["policy"] = json.RawMessage(`"` + policy + `"`)
				steps = []acceptanceStep{each.acceptanceStep}
			} else {
				created := c.Post(t, "/v1/sessions", map[string]any{"language": each.Language, "policy": policy}).Want(t, http.StatusCreated)
				defer c.Do(t, http.MethodDelete, created.Header.Get("Location"), nil)
				path = created.Header.Get("Location") + "/run"
			}
			if policy == engine.Strict && slices.Contains(needWrites, each.ID) {
				c.Post(t, path, steps[0].Request).Want(t, http.StatusOK, `"denied":"file"`)
				return
			}
			for _, step := range steps {
				step.check(t, c, c.Post(t, path, step.Request).Want(t, http.StatusOK))
			}
		})
	}
}

func readCases(t *testing.T, files []string) (cases []acceptanceCase) {
	t.Helper()
	for _, name := range files {
		text, err := os.ReadFile("testdata/acceptance/" + name + ".jsonl")
		if err != nil {
			t.Fatal(err)
		}
		lines := json.NewDecoder(bytes.NewReader(text))
		lines.DisallowUnknownFields() // so that no expectation goes unchecked
		for lines.More() {
			var each acceptanceCase
			if err := lines.Decode(&each); err != nil {
				t.Fatal(err)
			}
			cases = append(cases, each)
		}
	}
	return cases
}

func (s acceptanceStep) check(t *testing.T, c servertest.Client, reply servertest.Reply) {
	t.Helper()
	var run client.Execution
	reply.Decode(t, &run)
	want, failure := s.Expect, run.Error
	if failure == nil {
		failure = &client.CodeError{}
	}
	in := func(stream string) func(string) bool {
		return func(text string) bool { return strings.Contains(stream, text) }
	}
	notIn := func(stream string) func(string) bool {
		return func(text string) bool { return !strings.Contains(stream, text) }
	}
	var files, kinds []string
	for _, file := range run.Files {
		files = append(files, file.Name)
	}
	for _, display := range run.Displays {
		kinds = slices.AppendSeq(kinds, maps.Keys(display))
	}
	for what, wrong := range map[string]bool{
		"status":       run.Status != want.Status,
		"result":       want.Result != nil && !sameValue(exactly(t, run.Result), exactly(t, want.Result)),
		"error's name": want.ErrorName != "" && failure.Name != want.ErrorName,
		"error's line": want.ErrorLine != nil && failure.Line != *want.ErrorLine,
		"images":       want.Images != nil && len(run.Images) != *want.Images,
		"files":        want.Files != nil && !slices.Equal(files, want.Files),
		"displays":     slices.ContainsFunc(want.Displays, func(kind string) bool { return !slices.Contains(kinds, kind) }),
		"stdout":       slices.ContainsFunc(want.StdoutContains, notIn(run.Stdout)) || slices.ContainsFunc(want.StdoutLacks, in(run.Stdout)),
		"stderr":       slices.ContainsFunc(want.StderrContains, notIn(run.Stderr)) || slices.ContainsFunc(want.StderrLacks, in(run.Stderr)),
	} {
		if wrong {
			t.Errorf("wrong %s in %.1500s", what, reply.Body)
		}
	}
	for _, image := range run.Images {
		c.Get(t, image.URL).Want(t, http.StatusOK, "\x89PNG")
	}
}

func exactly(t *testing.T, text json.RawMessage) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

// sameValue holds 3 and 3.0 equal, and large integers to their last digit.
func sameValue(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, ok := got.(map[string]any)
		return ok && maps.EqualFunc(got, want, sameValue)
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(got, want, sameValue)
	case json.Number:
		got, _ := got.(json.Number)
		a, ok := new(big.Rat).SetString(got.String())
		b, _ := new(big.Rat).SetString(want.String())
		return ok && a.Cmp(b) == 0
	default:
		return got == want
	}
}
