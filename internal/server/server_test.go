package server_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"glovebox/internal/testkit/manualtest"
	"glovebox/internal/testkit/servertest"
)

func TestAListenerServesOnlyItsRoutes(t *testing.T) {
	s := servertest.Start(t, `
[[listen]]
address = "127.0.0.1:0"
routes = ["ragflow"]
[[listen]]
address = "127.0.0.1:0"
routes = ["ragflow"]
open = true
hosts = ["sandbox-executor-manager"]
`, "GLOVEBOX_API_KEY=key")
	const job = `{"code_b64": "ZGVmIG1haW4oKTogcmV0dXJuIDc="}`
	s.Post(t, "/run", job).Want(t, http.StatusUnauthorized, `"detail"`)
	s.With("X-Sandbox-Token", "key").Post(t, "/run", job).Want(t, http.StatusOK, `"stdout":"7"`)

	open := servertest.Client{URL: s.URLs()[1]}
	open.With("Host", "sandbox-executor-manager:9385").Post(t, "/run", job).Want(t, http.StatusOK, `"stdout":"7"`)
	open.With("Host", "page.example").Post(t, "/run", job).Want(t, http.StatusForbidden, "Host")
	open.Get(t, "/healthz").Want(t, http.StatusOK, `{"status":"ok"}`)
	for _, path := range []string{"/v1/info", "/metrics", "/openapi.json", "/health", "/mcp", "/"} {
		open.As("key", "").Get(t, path).Want(t, http.StatusNotFound)
	}
}

func TestNotReadyWithoutPython(t *testing.T) {
	s := servertest.Start(t, "python = '/no/such/python'", "GLOVEBOX_PYTHON=")
	servertest.Eventually(t, "the failure is logged", func() bool { return strings.Contains(s.Log(), "/no/such/python") })
	s.Get(t, "/healthz").Want(t, http.StatusOK)
	s.Get(t, "/readyz").Want(t, http.StatusServiceUnavailable, "Python can't be started")
	s.Post(t, "/v1/run", `{"code": "1"}`).Want(t, http.StatusServiceUnavailable, "GLOVEBOX_PYTHON")
}

func TestLogsAndMetrics(t *testing.T) {
	s := servertest.Start(t, "", "GLOVEBOX_API_KEY=hush-key")
	c := s.As("hush-key", "acme")
	servertest.Eventually(t, "it is ready", func() bool { return s.Get(t, "/readyz").Status == http.StatusOK })
	session := c.Post(t, "/v1/sessions", `{"language": "nodejs"}`).Want(t, http.StatusCreated).Header.Get("Location")
	c.Do(t, http.MethodPut, session+"/files/hush-name", "hush-content").Want(t, http.StatusCreated)
	c.Post(t, "/v1/run", `{"code": "1", "language": "hush-mistake"}`).Want(t, http.StatusUnprocessableEntity)
	id := c.Post(t, "/v1/run", `{"code": "print(v); raise KeyError('hush-code')", "variables": {"v": "hush-data"}}`).Want(t, http.StatusOK).Header.Get("X-Request-Id")

	line := `"request_id":"` + id + `","key":"default","tenant":"acme"`
	servertest.Eventually(t, "the request is logged", func() bool { return strings.Contains(s.Log(), line) })
	if log := s.Log(); strings.Contains(log, "hush") || !strings.Contains(log, `"seccomp":true`) {
		t.Error("the log must say which layers are in force, and hold nothing of the caller's")
	}

	metrics := c.Get(t, "/metrics").Want(t, http.StatusOK,
		`glovebox_runs_total{kind="one_shot",language="python",status="error"} 1`,
		`glovebox_http_requests_total{route="POST /v1/run",status="422"} 1`, "\nglovebox_sessions 1\n")
	manual := manualtest.Read(t, "operations").Text
	served := regexp.MustCompile(`# TYPE (glovebox_\w+)`).FindAllStringSubmatch(string(metrics.Body), -1)
	for _, name := range served {
		if !strings.Contains(manual, "| `"+name[1]+"`") {
			t.Errorf("the manual lacks %s", name[1])
		}
	}
	if documented := strings.Count(manual, "| `glovebox_"); documented != len(served) {
		t.Errorf("the manual has %d metrics, and the server %d", documented, len(served))
	}
}

// connect returns a connection that the server has accepted, or at least the kernel for it.
func connect(t *testing.T, s *servertest.Server) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	return conn
}

func readAll(t *testing.T, r io.Reader, want string) {
	t.Helper()
	if got, err := io.ReadAll(r); err != nil || !strings.Contains(string(got), want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestHalfARequestIsNotKeptWaiting(t *testing.T) {
	conn := connect(t, servertest.Start(t, "[limits]\nstall_timeout = '200ms'"))
	fmt.Fprint(conn, "POST /v1/run HTTP/1.1\r\n")
	readAll(t, conn, "")
}

func TestADrainFinishesWhatItHas(t *testing.T) {
	s := servertest.Start(t, "")
	const code = `{"code": "6 * 7"}`
	conn := connect(t, s)
	fmt.Fprintf(conn, "POST /v1/run HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n", len(code))
	s.Get(t, "/healthz") // accepted after conn, so conn has been

	stopped := make(chan error)
	go func() { stopped <- s.Shutdown(t.Context()) }()
	servertest.Eventually(t, "new connections are refused", func() bool {
		newcomer, err := net.Dial("tcp", conn.RemoteAddr().String())
		return err != nil || newcomer.Close() != nil
	})
	fmt.Fprint(conn, code)
	readAll(t, conn, `"result":42`)
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestAnImpatientDrainStillAnswers(t *testing.T) {
	s := servertest.Start(t, "[shutdown]\ndelay = '10m'")
	running := s.With("Accept", "text/event-stream").Open(t, http.MethodPost, "/v1/run", `{"code": "import time; print(flush=True); time.sleep(25)"}`)
	defer running.Body.Close()

	ctx, losePatience := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- s.Shutdown(ctx) }()
	// During the delay only readiness fails: load balancers still send work.
	servertest.Eventually(t, "readiness fails", func() bool { return strings.Contains(string(s.Get(t, "/readyz").Body), "shutting down") })
	s.Post(t, "/v1/run", `{"code": "1"}`).Want(t, http.StatusOK)

	losePatience()
	readAll(t, running.Body, "event: error")
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}
