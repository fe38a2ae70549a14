package asktable_test

import (
	"net/http"
	"strings"
	"testing"

	"glovebox/internal/testkit/pandastest"
	"glovebox/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestAskTablesClient(t *testing.T) {
	pandastest.Pytest(t, "testdata", "GLOVEBOX_URL="+servertest.Shared(t).URL)
}

func TestLimitsAndOwners(t *testing.T) {
	s := servertest.Start(t, `
[limits]
timeout = "2s"
body = "1MiB"
`).Client
	var created struct {
		ID string `json:"executor_id"`
	}
	s.Post(t, "/python/executor", map[string]any{"packages": []string{}}).Want(t, http.StatusCreated).Decode(t, &created)
	path := "/python/executor/" + created.ID
	run := func(s servertest.Client, code string, status int) (stdout, failure string) {
		t.Helper()
		var reply struct{ Stdout, Error string }
		s.Post(t, path+"/code", map[string]string{"code": code}).Want(t, status).Decode(t, &reply)
		return reply.Stdout, reply.Error
	}

	if stdout, failure := run(s, "x = 7\nprint('begun')\nwhile True: pass", http.StatusOK); stdout != "begun\n" || !strings.Contains(failure, "Timeout") {
		t.Errorf("a timeout gave %q and %q", stdout, failure)
	}
	if _, failure := run(s, strings.Repeat("#", 1<<20), http.StatusRequestEntityTooLarge); !strings.Contains(failure, "limits.body") {
		t.Errorf("a large body gave %q", failure)
	}
	if stdout, failure := run(s, "print(x)", http.StatusOK); stdout != "7\n" || !strings.Contains(failure, "limits.body") {
		t.Errorf("the call after a refused injection gave %q and %q", stdout, failure)
	}

	stranger := s.As("", "other")
	if _, failure := run(stranger, "print(x)", http.StatusNotFound); !strings.Contains(failure, "not found") {
		t.Errorf("another tenant got %q", failure)
	}
	stranger.Do(t, http.MethodDelete, path, nil).Want(t, http.StatusNotFound)
	s.Do(t, http.MethodDelete, path, nil).Want(t, http.StatusNoContent)
	run(s, "print(x)", http.StatusNotFound)
}
