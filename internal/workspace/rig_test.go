package workspace_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/agent"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
	"glovebox/internal/workspace"
)

const settings = `
limits.timeout = "20s"
limits.upload = "4MiB"
datasources.shop.files = [%[1]q]
datasources.other.files = [%[1]q]
roles.rep = { allow = ["shop.*"], rows = [{ column = "shop.orders.rep", op = "=", variable = "rep" }] }
roles.boss = { allow = ["shop.*"] }
keys.backend.key_env = "BACKEND"
keys.three = { key_env = "THREE", role = "rep", variables = { rep = 3 } }
keys.small = { key_env = "SMALL", storage = "64KiB" }
`

var model *modeltest.Server

func TestMain(m *testing.M) {
	model = modeltest.Start()
	servertest.Configure(fmt.Sprintf(settings, testkit.Must(filepath.Abs("testdata/orders.csv")))+model.Config()+"tenant_questions = 2",
		"BACKEND=backend-key", "THREE=three-key", "SMALL=small-key")
	servertest.Main(m, model.Close)
}

type fields = map[string]any

// chat is a workspace of a tenant that only one test has.
type chat struct {
	servertest.Client
	t  *testing.T
	id string
}

func newChat(t *testing.T, settings fields) chat {
	t.Helper()
	c := chat{servertest.Shared(t).As("backend-key", t.Name()), t, "chat 1/ü"}
	c.put(settings).Want(t, http.StatusCreated)
	return c
}

func (c chat) path() string  { return "/v1/workspaces/" + url.PathEscape(c.id) }
func (c chat) query() string { return "?workspace=" + url.QueryEscape(c.id) }

func (c chat) put(settings fields) servertest.Reply {
	c.t.Helper()
	return c.Do(c.t, http.MethodPut, c.path(), settings)
}

func (c chat) get() (w workspace.Workspace) {
	c.t.Helper()
	c.Get(c.t, c.path()).Want(c.t, http.StatusOK).Decode(c.t, &w)
	return w
}

func (c chat) remove(path string) {
	c.t.Helper()
	c.Do(c.t, http.MethodDelete, path, nil).Want(c.t, http.StatusNoContent)
}

func (c chat) send(name string, content any) servertest.Reply {
	c.t.Helper()
	return c.Do(c.t, http.MethodPut, c.path()+"/files/"+name, content)
}

// upload wants the file to give these frames.
func (c chat) upload(name string, content any, frames string) (u workspace.Uploaded) {
	c.t.Helper()
	c.send(name, content).Want(c.t, http.StatusCreated).Decode(c.t, &u)
	if got := namesOf(u.Frames); got != frames {
		c.t.Errorf("%s gave the frames %q, want %q; %q", name, got, frames, u.Warnings)
	}
	return u
}

func namesOf(frames []agent.Frame) string {
	var names []string
	for _, frame := range frames {
		names = append(names, frame.Name)
	}
	return strings.Join(names, " ")
}

// call wants a tool's text to hold each of texts.
func (c chat) call(tool string, arguments fields, texts ...string) string {
	c.t.Helper()
	var result struct{ Text string }
	c.Post(c.t, "/v1/tools/"+tool+c.query(), arguments).Want(c.t, http.StatusOK).Decode(c.t, &result)
	wantText(c.t, result.Text, texts...)
	return result.Text
}

func (c chat) python(code string, texts ...string) string {
	c.t.Helper()
	return c.call("execute_python", fields{"code": code}, texts...)
}

func (c chat) sql(sql, name string, texts ...string) {
	c.t.Helper()
	c.call("execute_sql", fields{"sql": sql, "name": name}, texts...)
}

// question scripts the model, and returns the request that it answers so.
func (c chat) question(text string, replies ...http.HandlerFunc) (fields, *modeltest.Script) {
	text = c.t.Name() + ": " + text
	return fields{"question": text, "workspace": c.id}, model.Script(text, replies...)
}

func (c chat) analyze(text string, replies ...http.HandlerFunc) (analysis agent.Analysis, script *modeltest.Script) {
	c.t.Helper()
	request, script := c.question(text, replies...)
	c.Post(c.t, "/v1/analyses", request).Want(c.t, http.StatusOK).Decode(c.t, &analysis)
	return analysis, script
}

// later sends a question in the background, and gives the reply's status.
func (c chat) later(request fields) <-chan int {
	status := make(chan int, 1)
	go func() {
		defer close(status)
		status <- c.Post(c.t, "/v1/analyses", request).Status
	}()
	return status
}

// queue is later for a tenant with one question in progress, and returns once this one waits.
// It sends it twice: when one is past the tenant's limit, the other has been let in.
func (c chat) queue(request fields) <-chan int {
	c.t.Helper()
	one, other := c.later(request), c.later(request)
	var refused int
	select {
	case refused = <-one:
		one = other
	case refused = <-other:
	}
	if refused != http.StatusTooManyRequests {
		c.t.Fatalf("a question past the limit gave %d", refused)
	}
	return one
}

// after holds a reply back until release is closed.
func after(release <-chan struct{}, reply http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			reply(w, r)
		case <-r.Context().Done():
		}
	}
}

func (c chat) awaitModel(script *modeltest.Script) {
	c.t.Helper()
	servertest.Eventually(c.t, "the model is asked", func() bool { return len(script.Requests()) > 0 })
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}
