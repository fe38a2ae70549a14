package api_test

import (
	"bytes"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"glovebox/client"
	"glovebox/internal/testkit/servertest"
)

// newSession returns the session's path.
func newSession(t *testing.T, c servertest.Client, options any) string {
	t.Helper()
	var created struct{ ID string }
	c.Post(t, "/v1/sessions", options).Want(t, http.StatusCreated).Decode(t, &created)
	return "/v1/sessions/" + created.ID
}

func TestASessionsLife(t *testing.T) {
	c := servertest.Shared(t).As("", t.Name())
	c.Get(t, "/v1/sessions").Want(t, http.StatusOK, `{"sessions":[],"next_cursor":null}`)
	session := newSession(t, c, `{"memory_mb": 256, "idle_timeout_ms": 600000}`)
	c.Get(t, session).Want(t, http.StatusOK, `"memory_mb":256`, `"idle_timeout_ms":600000`)
	c.Get(t, "/v1/sessions").Want(t, http.StatusOK, strings.TrimPrefix(session, "/v1/sessions/"))

	newer := newSession(t, c, nil)
	var page struct {
		Sessions   []struct{ ID string }
		NextCursor string `json:"next_cursor"`
	}
	c.Get(t, "/v1/sessions?limit=1").Want(t, http.StatusOK, path.Base(session)).Decode(t, &page)
	c.Get(t, "/v1/sessions?limit=1&cursor="+page.NextCursor).Want(t, http.StatusOK, path.Base(newer), `"next_cursor":null`)
	c.Get(t, "/v1/sessions?cursor=2").Want(t, http.StatusUnprocessableEntity, "next_cursor")
	if len(page.Sessions) != 1 {
		t.Errorf("a page of one has %v", page.Sessions)
	}

	flow, _ := stream(t, c, session+"/run", cell("import time\nkept = 41\nprint(flush=True)\ntime.sleep(25)"))
	c.Post(t, session+"/interrupt", nil).Want(t, http.StatusNoContent)
	var run client.Execution
	if flow.await(t, "execution", &run); run.Status != client.StatusInterrupted {
		t.Errorf("got %+v", run)
	}
	c.Post(t, session+"/run", cell("kept + 1")).Want(t, http.StatusOK, `"result":42`, `"restarted":false`)

	c.Do(t, http.MethodDelete, session, nil).Want(t, http.StatusNoContent)
	c.Post(t, session+"/run", cell("1")).Want(t, http.StatusNotFound, "no session")
}

func TestAnEmptyListOfImportsIsStillAList(t *testing.T) {
	c := servertest.Shared(t).Client
	c.Post(t, newSession(t, c, `{"allowed_imports": []}`)+"/run", cell("import os")).Want(t, http.StatusOK, `"status":"error"`)
}

func TestSessionFiles(t *testing.T) {
	s := servertest.Start(t, "[limits]\nupload = '1MiB'")
	session := newSession(t, s.Client, `{"language": "nodejs"}`) // which starts in a tenth of the time that Python's template takes
	file, content := session+"/files/in/r%C3%A9sum%C3%A9%201.html", bytes.Repeat([]byte{0, 0xff}, 1<<19)

	s.Do(t, http.MethodPut, file, content).Want(t, http.StatusCreated, `"size":1048576`)
	s.Post(t, session+"/run", cell("require('fs').readFileSync('in/résumé 1.html').length")).Want(t, http.StatusOK, `"result":1048576`)

	// An upload of unknown length is stopped at the limit, and the old file stays.
	s.Do(t, http.MethodPut, file, io.MultiReader(bytes.NewReader(content), strings.NewReader("x"))).Want(t, http.StatusRequestEntityTooLarge, "limit")
	if got := s.Get(t, file).Want(t, http.StatusOK); !bytes.Equal(got.Body, content) || got.Header.Get("Content-Type") != "application/octet-stream" {
		t.Errorf("got %d bytes, with %v", len(got.Body), got.Header)
	}
	s.Do(t, http.MethodPut, session+"/files/%2E%2E%2Fout", "x").Want(t, http.StatusUnprocessableEntity)

	// Milliseconds, given as seconds, make a year that JSON has no form for.
	s.Post(t, session+"/run", cell("require('fs').utimesSync('in/résumé 1.html', 1.7e12, 1.7e12)")).Want(t, http.StatusOK, `"status":"ok"`)
	s.Get(t, session+"/files").Want(t, http.StatusOK, `"modified":"9999-12-31T23:59:59Z"`)
	s.Post(t, session+"/sleep", nil).Want(t, http.StatusOK, `"state":"asleep"`)
	s.Get(t, session+"/files").Want(t, http.StatusOK, `"size":1048576`)

	s.Do(t, http.MethodDelete, file, nil).Want(t, http.StatusNoContent)
	s.Get(t, file).Want(t, http.StatusNotFound)
}
