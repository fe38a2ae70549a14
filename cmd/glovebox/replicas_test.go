package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"glovebox/client"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/manualtest"
	"glovebox/internal/testkit/s3test"
	"glovebox/internal/testkit/servertest"
)

const fleetKey = "the fleet's key"

// fleet is three replicas behind nginx, with an S3 server.
type fleet struct {
	servertest.Client // through nginx

	variables map[string][]string
	replicas  map[string]*process
}

// freeAddress is on a loopback address that nothing else uses, so that no
// other test's connection takes the port while its replica restarts.
func freeAddress(t *testing.T, host int) string {
	t.Helper()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.93.%d:0", host))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func startFleet(t *testing.T) *fleet {
	t.Helper()
	bucket, err := s3test.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { bucket.Close() })

	f := &fleet{variables: map[string][]string{}, replicas: map[string]*process{}}
	file := filepath.Join(t.TempDir(), "glovebox.toml")
	settings := fmt.Sprintf("pool_size = 1\n[shutdown]\nsessions = '10m'\n[storage.s3]\nendpoint = %q\nbucket = %q\n[cluster.peers]\n", bucket.Options.Endpoint, bucket.Options.Bucket)
	var peers, upstreams strings.Builder
	for i, name := range []string{"a", "b", "c"} {
		public, peer := freeAddress(t, 10+i), freeAddress(t, 20+i)
		fmt.Fprintf(&peers, "%s = 'http://%s'\n", name, peer)
		fmt.Fprintf(&upstreams, "server %s max_fails=0;\n", public)
		f.variables[name] = []string{
			"GLOVEBOX_CONFIG=" + file, "GLOVEBOX_LISTEN=" + public, "GLOVEBOX_API_KEY=" + fleetKey,
			"GLOVEBOX_CLUSTER_REPLICA=" + name, "GLOVEBOX_CLUSTER_LISTEN=" + peer, "GLOVEBOX_CLUSTER_SECRET=a secret of this test",
			"AWS_ACCESS_KEY_ID=" + bucket.Options.AccessKey, "AWS_SECRET_ACCESS_KEY=" + bucket.Options.SecretKey,
		}
	}
	if err := os.WriteFile(file, []byte(settings+peers.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	for name := range f.variables {
		f.start(t, name)
	}
	f.Client = servertest.Client{URL: startNginx(t, upstreams.String())}.As(fleetKey, "")
	return f
}

// start gives the replica an empty data directory, as a new pod has.
func (f *fleet) start(t *testing.T, name string) {
	t.Helper()
	f.replicas[name] = serve(t, f.variables[name]...)
}

func (f *fleet) at(name string) servertest.Client { return f.replicas[name].As(fleetKey, "") }

// startNginx uses the manual's own settings. nginx tries another replica only
// if it could not connect, so a request that a replica drops is a failure.
func startNginx(t *testing.T, upstreams string) (url string) {
	t.Helper()
	dir, address := t.TempDir(), freeAddress(t, 1)
	settings := bytes.NewBufferString("daemon off; master_process off; pid nginx.pid; events {}\nhttp { access_log off;\n")
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		fmt.Fprintf(settings, "%s_temp_path %s;\n", kind, dir)
	}
	location := manualtest.Read(t, "operations").Blocks("nginx")[0]
	fmt.Fprintf(settings, "upstream glovebox { %s }\nserver { listen %s;\n%s}}\n", upstreams, address, location)
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), settings.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	nginx := exec.Command(devtool.Path(t, "nginx"), "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	nginx.Stderr = &log
	if err := nginx.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = nginx.Process.Kill(), nginx.Wait()
		if t.Failed() {
			t.Logf("nginx said:\n%.4000s", log.String())
		}
	})
	servertest.Eventually(t, "nginx listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address
}

func (f *fleet) session(t *testing.T, home string) (path string) {
	t.Helper()
	path = f.at(home).Post(t, "/v1/sessions", nil).Want(t, http.StatusCreated).Header.Get("Location")
	f.Post(t, path+"/run", `{"code": "home = '`+home+`'"}`).Want(t, http.StatusOK)
	return path
}

func TestThreeReplicas(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	onA, onB := f.session(t, "a"), f.session(t, "b")

	// A session works through any replica, for its owner alone.
	for name := range f.replicas {
		f.at(name).Do(t, http.MethodPut, onA+"/files/via/"+name, name).Want(t, http.StatusCreated)
		f.at(name).With("Accept", "text/event-stream").Post(t, onA+"/run", `{"code": "print(home, open('via/`+name+`').read())"}`).
			Want(t, http.StatusOK, "event: execution", `"stdout":"a `+name+`\n"`)
		f.at(name).Get(t, "/v1/sessions").Want(t, http.StatusOK, filepath.Base(onA), filepath.Base(onB))
		f.at(name).Get(t, "/v1/sessions?limit=1").Want(t, http.StatusOK, filepath.Base(onA), `"next_cursor":"`)
		f.replicas[name].As(fleetKey, "other").Get(t, onA).Want(t, http.StatusNotFound)
	}

	// So does a run that waits for a tool.
	ask := func(name string) (results, body string) {
		var run client.Progress
		f.at(name).Post(t, "/v1/run", `{"code": "ask() + 1", "tools": [{"name": "ask"}]}`).Want(t, http.StatusOK).Decode(t, &run)
		return "/v1/runs/" + run.RunID + "/results", `{"results": [{"id": "` + run.Calls[0].ID + `", "value": 41}]}`
	}
	results, answer := ask("b")
	f.replicas["a"].As(fleetKey, "other").Post(t, results, answer).Want(t, http.StatusNotFound)
	f.at("a").Post(t, results, answer).Want(t, http.StatusOK, `"result":42`)
	f.at("c").With("Accept", "text/event-stream").Get(t, filepath.Dir(results)).Want(t, http.StatusOK, "event: execution", `"result":42`)

	f.checkE2B(t)

	// So does a workspace, even if its first calls reach all the replicas at once.
	f.Do(t, http.MethodPut, "/v1/workspaces/chat", nil).Want(t, http.StatusCreated)
	const inChat = "/v1/tools/execute_python?workspace=chat"
	var firstCalls sync.WaitGroup
	for name := range f.replicas {
		firstCalls.Go(func() {
			f.at(name).Do(t, http.MethodPut, "/v1/workspaces/chat/files/"+name, name).Want(t, http.StatusCreated)
			f.at(name).Post(t, inChat, `{"code": "`+name+` = open('`+name+`').read()"}`).Want(t, http.StatusOK, `"is_error":false`)
		})
	}
	firstCalls.Wait()
	f.Post(t, inChat, `{"code": "a + b + c"}`).Want(t, http.StatusOK, "Result: abc")
	var chat client.WorkspaceInfo
	f.Get(t, "/v1/workspaces/chat").Decode(t, &chat)
	f.Post(t, "/v1/sessions/"+chat.SessionID+"/sleep", nil).Want(t, http.StatusOK) // or the next step may kill it unsaved

	// Killing one loses nothing that it stored.
	var run client.Execution
	f.Post(t, onB+"/run", `{"code": "from PIL import Image; Image.new('RGB', (2, 2))"}`).Want(t, http.StatusOK).Decode(t, &run)
	image, throughNginx := strings.CutPrefix(run.Images[0].URL, f.URL)
	if !throughNginx {
		t.Fatalf("the image is at %s", image)
	}
	f.Post(t, onB+"/sleep", nil).Want(t, http.StatusOK)
	f.at("b").Get(t, onB+"/files").Want(t, http.StatusOK)
	_ = f.replicas["b"].stop(syscall.SIGKILL)
	f.replicas["c"].Get(t, image).Want(t, http.StatusOK, "\x89PNG")
	f.Post(t, onB+"/run", `{"code": "home"}`).Want(t, http.StatusOK, `"result":"b"`, `"restarted":false`)
	f.Post(t, onA+"/run", `{"code": "home"}`).Want(t, http.StatusOK, `"result":"a"`)
	f.at("a").Get(t, filepath.Dir(results)).Want(t, http.StatusNotFound, "is gone")
	f.start(t, "b")

	// Removing a tenant ends its sessions everywhere.
	leaver := f.As(fleetKey, "leaver")
	theirs := f.at("a").As("", "leaver").Post(t, "/v1/sessions", nil).Want(t, http.StatusCreated).Header.Get("Location")
	f.at("c").Do(t, http.MethodDelete, "/v1/tenants/leaver", nil).Want(t, http.StatusNoContent)
	leaver.Get(t, theirs).Want(t, http.StatusNotFound)

	// A rolling restart fails no request.
	results, answer = ask("a")
	stopLoad := f.load(t)
	defer stopLoad()
	for _, name := range []string{"a", "b", "c"} {
		leaving := f.replicas[name]
		if err := leaving.cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		if name == "a" {
			servertest.Eventually(t, "it drains", func() bool { return strings.Contains(leaving.logged(), `"draining"`) })
			f.at("b").Post(t, onA+"/run", `{"code": "home"}`).Want(t, http.StatusOK, `"result":"a"`)
			f.at("c").Post(t, results, answer).Want(t, http.StatusOK, `"result":42`)
		}
		if <-leaving.exited; leaving.err != nil {
			t.Errorf("%s ended with %v", name, leaving.err)
		}
		f.start(t, name)
		f.Post(t, inChat, `{"code": "a + b + c"}`).Want(t, http.StatusOK, "Result: abc")
	}
}

// load keeps a few clients busy with one-shot runs, each of which must succeed.
func (f *fleet) load(t *testing.T) (stop func()) {
	t.Helper()
	var stopping atomic.Bool
	var served atomic.Int64
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for !stopping.Load() {
				if reply, err := f.runOnce(); err != nil || !strings.Contains(reply, `"result":42`) {
					t.Errorf("a run failed: %v %.300s", err, reply)
					return
				}
				served.Add(1)
			}
		})
	}
	servertest.Eventually(t, "the load has begun", func() bool { return served.Load() > 0 || t.Failed() })
	return func() {
		stopping.Store(true)
		clients.Wait()
		t.Logf("%d runs were served", served.Load())
	}
}

func (f *fleet) runOnce() (string, error) {
	request, err := http.NewRequest(http.MethodPost, f.URL+"/v1/run", strings.NewReader(`{"code": "import time; time.sleep(0.03); 42"}`))
	if err != nil {
		return "", err
	}
	request.Header = f.With("Content-Type", "application/json").Header
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return string(text), err
}
