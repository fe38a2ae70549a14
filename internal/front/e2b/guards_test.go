package e2b_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/servertest"
)

func TestATokenOpensOneSandbox(t *testing.T) {
	t.Parallel()
	control := owner(t, "tokens")
	mine, another := create(t, control, nil), create(t, control, nil)
	if mine.Domain != "localhost" {
		t.Errorf("an SDK without E2B_SANDBOX_URL would send code to %q", mine.Domain)
	}
	anonymous := servertest.Client{URL: control.URL}
	named := anonymous.With("E2b-Sandbox-Id", mine.ID)
	claim, _, _ := strings.Cut(create(t, owner(t, "forger"), nil).Token, ".")
	for what, client := range map[string]servertest.Client{
		"no token":              named,
		"only the key":          named.With("X-API-Key", key),
		"another's token":       named.With("X-Access-Token", another.Token),
		"another owner's claim": named.With("X-Access-Token", claim+mine.Token[strings.Index(mine.Token, "."):]),
		"the traffic token":     named.With("X-Access-Token", mine.TrafficToken).With("E2B-Traffic-Access-Token", mine.TrafficToken),
	} {
		t.Run(what, func(t *testing.T) {
			client.Post(t, "/execute", object{"code": "1"}).Want(t, http.StatusUnauthorized, `"code":401`)
			client.Get(t, "/files?path=a").Want(t, http.StatusUnauthorized)
			client.Post(t, "/filesystem.Filesystem/Stat", object{}).Want(t, http.StatusUnauthorized, `"code":"unauthenticated"`)
			client.Post(t, "/process.Process/Start", "").Want(t, http.StatusOK, `"code":"unauthenticated"`)
		})
	}
	mine.With("X-API-Key", mine.Token).Get(t, "/sandboxes/"+mine.ID).Want(t, http.StatusUnauthorized)
	mine.With("Origin", "https://page.example").Post(t, "/execute", object{"code": "1"}).Want(t, http.StatusForbidden)
	mine.With("E2b-Sandbox-Port", "3000").Get(t, "/health").Want(t, http.StatusBadRequest, "no public ports")
	mine.Get(t, "/health").Want(t, http.StatusNoContent)
	anonymous.Get(t, "/health").Want(t, http.StatusOK, "ok") // Dify's
}

func TestKeysAndTenantsHaveTheirOwnSandboxes(t *testing.T) {
	t.Parallel()
	control := owner(t, "apart")
	s := create(t, control, nil)
	control.Post(t, "/sandboxes/"+s.ID+"/snapshots", object{"name": "private"}).Want(t, http.StatusCreated)
	for _, stranger := range []servertest.Client{owner(t, "stranger"), control.With("X-API-Key", otherKey)} {
		for _, action := range []string{"connect", "pause", "fork", "snapshots", "timeout"} {
			stranger.Post(t, "/sandboxes/"+s.ID+"/"+action, object{}).Want(t, http.StatusNotFound, `"code":404`)
		}
		stranger.Do(t, http.MethodDelete, "/sandboxes/"+s.ID, nil).Want(t, http.StatusNotFound)
		stranger.Post(t, "/sandboxes", object{"templateID": "private"}).Want(t, http.StatusNotFound)
		stranger.Get(t, "/v2/sandboxes").Want(t, http.StatusOK, "[]")
	}

	native := control.As(key, "apart")
	session := filepath.Base(native.Post(t, "/v1/sessions", nil).Want(t, http.StatusCreated).Header.Get("Location"))
	control.Get(t, "/sandboxes/"+strings.TrimPrefix(session, "ses_")).Want(t, http.StatusNotFound)
	native.Do(t, http.MethodDelete, "/v1/tenants/apart", nil).Want(t, http.StatusNoContent)
	s.run(t, "1").Want(t, http.StatusBadGateway)
}

func TestASignedURLIsForOneFileAndOperation(t *testing.T) {
	t.Parallel()
	control := owner(t, "signed")
	s := create(t, control, nil)
	page := servertest.Client{URL: control.URL}.With("Origin", "https://page.example")
	page.Post(t, s.sign("a.html", "write", "99999999999"), "<script>").Want(t, http.StatusOK)
	reply := page.With("E2b-Sandbox-Id", create(t, control, nil).ID).Get(t, s.sign("a.html", "read", "")).Want(t, http.StatusOK, "<script>")
	if got := reply.Header.Get("Content-Type"); got != "application/octet-stream" {
		t.Errorf("a browser would take the file for %s", got)
	}
	page.Post(t, s.sign("a.html", "read", ""), "changed").Want(t, http.StatusUnauthorized)
	page.Get(t, strings.Replace(s.sign("b", "read", ""), "path=b", "path=a.html", 1)).Want(t, http.StatusUnauthorized)
	page.Get(t, s.sign("a.html", "read", "1")).Want(t, http.StatusUnauthorized, "expired")
	page.Get(t, strings.Replace(s.sign("a.html", "read", "1"), "expiration=1", "expiration=99999999999", 1)).Want(t, http.StatusUnauthorized)

	// Whoever names an upload can make its signed text that of a download, by another username.
	recut := testkit.Must(url.Parse(s.sign("a.html:read:", "write", ""))).Query()
	recut.Set("path", "a.html")
	recut.Set("username", ":write:")
	page.With("Authorization", "Basic dXNlcjo=").Get(t, "/files?"+recut.Encode()).Want(t, http.StatusBadRequest, "no user")
}

func TestLinksDoNotLeadOutOfTheSandbox(t *testing.T) {
	t.Parallel()
	host := t.TempDir() // as a rule beneath /tmp, which a sandbox has too
	if err := os.WriteFile(filepath.Join(host, "secret"), []byte("the host's"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := create(t, owner(t, "links"), nil)
	s.run(t, `import os
for name, target in dict(host="`+host+`", up="../../../../..`+host+`", root="/", top="..", data="../data", loop="loop").items():
    os.symlink(target, name)
os.mkfifo("pipe")`).Want(t, http.StatusOK)
	for _, name := range []string{"host/secret", "up/secret", "root" + host + "/secret", "../../.." + host + "/secret", "top/shm", "data/x", "loop", "pipe", "a%00"} {
		if reply := s.Get(t, "/files?path="+name); reply.Status != http.StatusNotFound && reply.Status != http.StatusBadRequest {
			t.Errorf("reading %s gave %d: %s", name, reply.Status, reply.Body)
		}
		s.Post(t, "/filesystem.Filesystem/Remove", object{"path": name})
	}
	s.Post(t, "/files?path=host/secret", "the sandbox's")
	s.Post(t, "/files?path=data/x", "x").Want(t, http.StatusBadRequest, "out of reach")
	s.Post(t, "/filesystem.Filesystem/ListDir", object{"path": "top"}).Want(t, http.StatusBadRequest, "out of reach")
	s.Post(t, "/filesystem.Filesystem/Move", object{"source": "/home/user", "destination": "/tmp/home"}).Want(t, http.StatusBadRequest)
	s.Post(t, "/filesystem.Filesystem/Remove", object{"path": "/tmp"}).Want(t, http.StatusBadRequest)
	if content, err := os.ReadFile(filepath.Join(host, "secret")); string(content) != "the host's" {
		t.Errorf("the host's file holds %q: %v", content, err)
	}
}

func TestUploadsKeepToTheLimit(t *testing.T) {
	t.Parallel()
	s := create(t, owner(t, "uploads"), nil)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(make([]byte, 9<<20))
	_ = packer.Close()
	s.With("Content-Encoding", "gzip").Post(t, "/files?path=big", packed.Bytes()).Want(t, http.StatusRequestEntityTooLarge, "limit")
	s.With("Content-Encoding", "gzip").Post(t, "/files?path=cut", packed.Bytes()[:100]).Want(t, http.StatusBadRequest, "cut short")
	s.Post(t, "/filesystem.Filesystem/ListDir", object{}).Want(t, http.StatusOK, `"entries":[]`)

	// The room that a file takes follows it, and comes back when it is removed.
	most := make([]byte, 5<<20)
	s.Post(t, "/files?path=dir/a", most).Want(t, http.StatusOK)
	s.Post(t, "/filesystem.Filesystem/Move", object{"source": "dir", "destination": "/tmp/moved"}).Want(t, http.StatusOK)
	s.Post(t, "/files?path=b", most).Want(t, http.StatusRequestEntityTooLarge)
	owner(t, "uploads").Post(t, "/sandboxes/"+s.ID+"/pause", nil).Want(t, http.StatusNoContent)
	owner(t, "uploads").Post(t, "/sandboxes/"+s.ID+"/connect", object{"timeout": 0}).Want(t, http.StatusCreated) // which must not end it
	s.Post(t, "/files?path=b", most).Want(t, http.StatusRequestEntityTooLarge)
	s.Post(t, "/filesystem.Filesystem/Remove", object{"path": "/tmp/moved"}).Want(t, http.StatusOK)
	s.Post(t, "/files?path=b", most).Want(t, http.StatusOK)

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for range 1000 {
		testkit.Must(form.CreateFormFile("file", strings.Repeat(strings.Repeat("d", 250)+"/", 14)+"f"))
	}
	_ = form.Close()
	s.With("Content-Type", form.FormDataContentType()).Post(t, "/files", body.Bytes()).Want(t, http.StatusRequestEntityTooLarge, "too many files")
}

func TestASandboxWithoutInternetAccessHasNoListedHosts(t *testing.T) {
	t.Parallel()
	control := owner(t, "offline")
	fetch := "import urllib.request; urllib.request.urlopen('" + listedHost.URL + "').read().decode()"
	online := create(t, control, nil)
	online.run(t, fetch).Want(t, http.StatusOK, `"text":"reached"`)
	control.Post(t, "/sandboxes/"+online.ID+"/snapshots", object{"name": "online"}).Want(t, http.StatusCreated)
	for _, request := range []object{
		{"allow_internet_access": false},
		{"network": object{"denyOut": []string{"0.0.0.0/0"}}},
		{"allow_internet_access": false, "templateID": "online"},
	} {
		create(t, control, request).run(t, fetch).Want(t, http.StatusOK, `"type":"error"`, "URLError")
	}
}

func TestCommandsHaveAQuotaAndAMemoryLimit(t *testing.T) {
	t.Parallel()
	control := owner(t, "commands")
	start := func(s sandbox, script string) io.ReadCloser {
		message := testkit.Must(json.Marshal(object{"process": object{"cmd": "bash", "args": []string{"-c", script}}}))
		body := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
		return s.With("Content-Type", "application/connect+json").Open(t, http.MethodPost, "/process.Process/Start", body).Body
	}
	finish := func(s sandbox, script, want string) {
		t.Helper()
		reply := start(s, script)
		defer reply.Close()
		if got := string(testkit.Must(io.ReadAll(reply))); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q in it", script, got, want)
		}
	}
	small := create(t, control, object{"memoryMB": 64})
	small.run(t, "kept = 1").Want(t, http.StatusOK)
	finish(small, "head -c 300M /dev/zero | tail", "ran out of memory")
	small.run(t, "kept").Want(t, http.StatusOK, `"text":"1"`)

	// Their clients leave, and the commands keep their sandboxes' places. Cells have places of their own.
	var busy sandbox
	for range tenantConcurrency {
		busy = create(t, control, nil)
		start(busy, "sleep 600").Close()
	}
	finish(busy, "exit 7", `"exitCode":7`)
	small.run(t, "kept").Want(t, http.StatusOK, `"text":"1"`)
	paused := create(t, control, nil)
	waited, refused := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(waited)
		finish(small, "exit 8", `"exitCode":8`)
	}()
	go func() {
		defer close(refused)
		finish(paused, "exit 9", `"error":{"code"`)
	}()
	select {
	case <-waited:
		t.Error("a command ran beyond its tenant's quota")
	case <-time.After(300 * time.Millisecond):
	}
	control.Post(t, "/sandboxes/"+paused.ID+"/pause", nil).Want(t, http.StatusNoContent)
	control.Do(t, http.MethodDelete, "/sandboxes/"+busy.ID, nil).Want(t, http.StatusNoContent)
	<-waited
	<-refused

	// Any sleep, such as that at a shutdown, stops the commands before it saves, and tells their clients.
	sleeper := start(small, "sleep 600")
	defer sleeper.Close()
	control.As(key, "commands").Post(t, "/v1/sessions/ses_"+small.ID+"/sleep", nil).Want(t, http.StatusOK)
	if got := string(testkit.Must(io.ReadAll(sleeper))); !strings.Contains(got, "put to sleep") {
		t.Errorf("the command ended with %q", got)
	}
}

func TestBadRequestsNameTheCause(t *testing.T) {
	t.Parallel()
	control := owner(t, "mistakes")
	for cause, request := range map[string]object{
		"max_idle_timeout": {"timeout": 1 << 40},
		"ceiling":          {"memoryMB": 1 << 20},
		"limits.cpus":      {"cpuCount": 64},
		"env can't hold":   {"envVars": object{"A=B": ""}},
		"volumes":          {"volumeMounts": []object{{"name": "v"}}},
	} {
		control.Post(t, "/sandboxes", request).Want(t, http.StatusBadRequest, `"code":400`, cause)
	}
	s := create(t, control, nil)
	s.Post(t, "/execute", object{"code": "1", "language": "js", "context_id": "python"}).Want(t, http.StatusBadRequest, "only one")
	s.With("Content-Type", "application/connect+json").Post(t, "/process.Process/Start", "{}").Want(t, http.StatusOK, `"invalid_argument"`)
	control.Post(t, "/sandboxes/"+s.ID+"/fork", object{"count": 21}).Want(t, http.StatusBadRequest, "between 1 and 20")
}
