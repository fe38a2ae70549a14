package main

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/servertest"
)

// TestMain puts this binary on PATH as glovebox, so that tests run it as a user would.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"glovebox": main})
}

// cleanEnvironment has what it takes to find and install the runtimes, and none of the developer's settings.
func cleanEnvironment() []string {
	// The race detector otherwise sleeps for a second as each process exits.
	variables := []string{"GLOVEBOX_CACHE_DIR=" + devtool.Toolchain().CacheDir(), "GLOVEBOX_CONFIG=" + os.DevNull, "GORACE=atexit_sleep_ms=0"}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		ours := strings.HasPrefix(name, "GLOVEBOX_") || strings.HasPrefix(name, "SANDBOX_") || name == "GORACE"
		if !ours || name == "GLOVEBOX_PYTHON" || name == "GLOVEBOX_NODE" {
			variables = append(variables, variable)
		}
	}
	return variables
}

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	// Installing first keeps its progress out of what the scripts compare.
	if _, err := devtool.Toolchain().Python(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := devtool.Toolchain().Node(t.Context()); err != nil {
		t.Fatal(err)
	}
	devtool.Path(t, "chromium")
	pdftotext := devtool.Path(t, "pdftotext")
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			scratch := env.Getenv("TMPDIR")
			env.Vars = append(env.Vars, cleanEnvironment()...)
			env.Setenv("TMPDIR", scratch)
			env.Setenv("EXAMPLES", examples)
			env.Setenv("PDFTOTEXT", pdftotext)
			env.Setenv("GLOVEBOX_DATA_DIR", filepath.Join(env.WorkDir, "data-dir"))
			return nil
		},
	})
}

// process is `glovebox serve`, and a client of its first listener.
type process struct {
	servertest.Client

	cmd    *exec.Cmd
	exited chan struct{}
	err    error

	mu  sync.Mutex
	log strings.Builder
}

// serve starts `glovebox serve`, on a free port unless the variables name one, and waits until it is ready.
func serve(t *testing.T, variables ...string) *process {
	t.Helper()
	cmd := exec.Command("glovebox", "serve")
	cmd.Env = append(append(cleanEnvironment(), "GLOVEBOX_DATA_DIR="+t.TempDir(), "GLOVEBOX_LISTEN=127.0.0.1:0"), variables...)
	return start(t, cmd)
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, exited: make(chan struct{})}
	stderr, err := p.cmd.StderrPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = p.stop(syscall.SIGTERM) // tests that care have already looked
		if t.Failed() {
			t.Logf("the log of %s:\n%s", p.URL, servertest.Tail(p.logged()))
		}
	})
	urls := make(chan string, 1)
	go p.follow(bufio.NewScanner(stderr), urls)
	select {
	case p.URL = <-urls:
	case <-p.exited:
		t.Fatalf("the server exited: %v", p.err)
	}
	servertest.Eventually(t, "the server is ready", func() bool { return p.Get(t, "/readyz").Status == http.StatusOK })
	return p
}

func (p *process) follow(lines *bufio.Scanner, urls chan<- string) {
	defer close(p.exited)
	for lines.Scan() {
		p.mu.Lock()
		p.log.WriteString(lines.Text() + "\n")
		p.mu.Unlock()
		var entry struct{ Msg, URL string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" && urls != nil {
			urls <- entry.URL
			urls = nil
		}
	}
	p.err = p.cmd.Wait()
}

func (p *process) logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

func (p *process) stop(signal syscall.Signal) error {
	_ = p.cmd.Process.Signal(signal) // it may have exited
	<-p.exited
	return p.err
}
