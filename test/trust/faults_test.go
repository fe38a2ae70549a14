package trust

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"glovebox/client"
	"glovebox/internal/engine"
	"glovebox/internal/testkit/binarytest"
	"glovebox/internal/testkit/enginetest"
)

func startServer(t *testing.T, dataDir string, env ...string) *binarytest.Server {
	t.Helper()
	server, err := binarytest.Start(dataDir, env...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Kill)
	return server
}

// load is clients that run code which stores a file, until they are stopped.
type load struct {
	succeeded atomic.Int64
	stop      func()

	mu     sync.Mutex
	stored map[string]string // what each acknowledged file holds, by id
}

func startLoad(t *testing.T, server *binarytest.Server, excused func(error) bool) *load {
	var stopping atomic.Bool
	var clients sync.WaitGroup
	l := &load{stored: map[string]string{}, stop: func() { stopping.Store(true); clients.Wait() }}
	t.Cleanup(l.stop)
	for range 4 {
		clients.Go(func() {
			for i := 0; i < 5000 && !stopping.Load(); i++ {
				if err := l.runOnce(server); err != nil && !excused(err) {
					t.Error(err)
					return
				}
			}
		})
	}
	return l
}

func (l *load) runOnce(server *binarytest.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute) // past this, it has hung
	defer cancel()
	text := fmt.Sprint(rand.Int64())
	x, err := server.Run(ctx, client.Request{
		Code:      "import time\nwith open('out', 'w') as f: f.write(text * 1000)\ntime.sleep(0.01)\ntext",
		Variables: map[string]any{"text": text},
	})
	switch {
	case err != nil:
		return err
	case x.Status == "crashed":
		return nil
	case x.Status != client.StatusOK || string(x.Result) != `"`+text+`"` || len(x.Files) != 1:
		return fmt.Errorf("a wrong reply: %s %s %s, with %d files", x.Status, x.Result, toJSON(x.Error), len(x.Files))
	}
	l.succeeded.Add(1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stored[x.Files[0].ID] = strings.Repeat(text, 1000)
	return nil
}

func (l *load) awaitProgress(t *testing.T) {
	t.Helper()
	goal := l.succeeded.Load() + 8
	eventually(t, func() string {
		if l.succeeded.Load() < goal && !t.Failed() {
			return "the service did not heal"
		}
		return ""
	})
	time.Sleep(rand.N(20 * time.Millisecond))
}

func (l *load) checkStored(t *testing.T, server *binarytest.Server) {
	t.Helper()
	for id, want := range l.stored {
		asset, err := server.Asset(t.Context(), id)
		if err != nil {
			t.Fatal(err)
		}
		body, err := server.Download(t.Context(), asset.URL)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(body)
		body.Close()
		if err != nil || string(got) != want {
			t.Fatalf("an acknowledged file has %d of its %d bytes: %v", len(got), len(want), err)
		}
	}
}

func nothingIsLeft(t *testing.T, processes []binarytest.Process) {
	t.Helper()
	eventually(t, func() string {
		if i := slices.IndexFunc(processes, binarytest.Process.Alive); i >= 0 {
			return fmt.Sprintf("a %s outlived the server", processes[i].Role)
		}
		for _, tree := range binarytest.CgroupTrees(processes) {
			if _, err := os.Stat(tree); err == nil {
				return "a cgroup outlived the server: " + tree
			}
		}
		return ""
	})
}

func TestFaultsUnderLoad(t *testing.T) {
	dataDir := t.TempDir()
	server := startServer(t, dataDir)
	var serverKilled atomic.Bool
	l := startLoad(t, server, func(err error) bool {
		if problem, ok := errors.AsType[*client.Problem](err); ok {
			return problem.Status == http.StatusServiceUnavailable
		}
		return serverKilled.Load() && !errors.Is(err, context.DeadlineExceeded)
	})
	var seen []binarytest.Process
	for _, role := range slices.Repeat([]binarytest.Role{binarytest.Guest, binarytest.Template, binarytest.Guest, binarytest.Warden}, 2) {
		l.awaitProgress(t)
		processes := server.Descendants()
		seen = append(seen, processes...)
		for _, p := range processes {
			if p.Role == role && (role != binarytest.Guest || rand.N(2) == 0) {
				p.Kill()
			}
		}
	}
	l.awaitProgress(t)
	seen = append(seen, server.Descendants()...)
	serverKilled.Store(true)
	server.Kill()
	l.stop()
	nothingIsLeft(t, seen)

	successor := startServer(t, dataDir)
	l.checkStored(t, successor)
	eventually(t, func() (left string) {
		_ = filepath.WalkDir(dataDir, func(path string, _ fs.DirEntry, _ error) error {
			if strings.Contains(path, "staged-") {
				left = "a temporary file was not swept: " + path
			}
			return nil
		})
		return left
	})
	seen = successor.Descendants()
	if err := successor.Stop(); err != nil {
		t.Error(err)
	}
	nothingIsLeft(t, seen)
}

// Killed together, neither the server nor its warden can remove the cgroups.
func TestNextServerRemovesAbandonedCgroups(t *testing.T) {
	server := startServer(t, t.TempDir())
	if _, err := server.Run(t.Context(), client.Request{Code: "1"}); err != nil {
		t.Fatal(err)
	}
	processes := server.Descendants()
	if err := syscall.Kill(server.PID, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	processes[0].Kill()
	server.Kill()
	eventually(t, func() string {
		if server.Alive() || slices.ContainsFunc(processes, binarytest.Process.Alive) {
			return "a process outlived the warden"
		}
		return ""
	})
	enginetest.New(t)
	nothingIsLeft(t, processes)
}

func TestSessionOutlivesItsTemplateAndWarden(t *testing.T) {
	before := binarytest.Descendants(os.Getpid())
	session := enginetest.New(t).Session(t, engine.Sandbox{})
	run := func(code string) *engine.Execution {
		x, err := session.Run(t.Context(), engine.Request{Code: code, Timeout: 5 * time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		return x
	}
	// A warden's guests die a moment after it, and a call in that moment is a crash like any other.
	kill := func(role binarytest.Role) {
		processes := slices.DeleteFunc(binarytest.Descendants(os.Getpid()), func(p binarytest.Process) bool {
			return slices.Contains(before, p) || p.Role != role && role != binarytest.Warden
		})
		for _, p := range processes {
			if p.Role == role {
				p.Kill()
			}
		}
		eventually(t, func() string {
			return map[bool]string{true: "they did not die"}[slices.ContainsFunc(processes, binarytest.Process.Alive)]
		})
	}
	frame := decode[string](t, run(`
import os, pandas as pd
kept = 7
os.mkdir("notes")
with open("notes/a.txt", "w") as f: f.write("on disk")
os.chmod("notes/a.txt", 0o750); os.utime("notes/a.txt", (0, 86400)); os.link("notes/a.txt", "hard")
os.symlink("notes/a.txt", "soft"); os.makedirs("empty/too", 0o700); os.mkfifo("pipe")
with open("sparse", "w") as f: f.truncate(1 << 40)
save_dataframe(pd.DataFrame({"n": [5]}), "five")`))

	kill(binarytest.Template)
	if x := run("kept"); decode[int](t, x) != 7 || x.Restarted {
		t.Errorf("after its template died: %s, restarted %t", x.Result, x.Restarted)
	}
	kill(binarytest.Warden)
	x := run(fmt.Sprintf(`f"""{open('notes/a.txt').read()} {load_dataframe(%q).n[0]} {'kept' in globals()}"""`, frame))
	// On a slow machine the session has saved itself meanwhile, and then loses nothing.
	if got := decode[string](t, x); got != map[bool]string{true: "on disk 5 False", false: "on disk 5 True"}[x.Restarted] {
		t.Errorf("after the warden died: %q, restarted %t", got, x.Restarted)
	}
	if len(x.Files) > 0 || len(x.Warnings) != 1 || !strings.HasPrefix(x.Warnings[0], "sparse could not be saved") {
		t.Errorf("the move gave the files %v and the warnings %q", x.Files, x.Warnings)
	}
	x = run(`import os, stat
modes = [stat.filemode(os.lstat(name).st_mode) for name in ("hard", "empty/too", "pipe")]
open("empty/too/new", "w").close()
f"{modes} {os.readlink('soft')} {os.path.samefile('hard', 'soft')} {os.stat('hard').st_mtime:.0f}"`)
	if got := decode[string](t, x); got != "['-rwxr-x---', 'drwx------', 'prw-r--r--'] notes/a.txt True 86400" {
		t.Errorf("after the move: %s", got)
	}
}

func TestProcessesShareADataDirectory(t *testing.T) {
	dataDir := t.TempDir()
	servers := []*binarytest.Server{startServer(t, dataDir), startServer(t, dataDir)}
	var loads []*load
	for _, server := range servers {
		loads = append(loads, startLoad(t, server, func(error) bool { return false }))
	}
	for _, l := range loads {
		l.awaitProgress(t)
	}
	for _, l := range loads {
		l.stop()
	}
	for i, l := range loads {
		l.checkStored(t, servers[1-i])
	}
	for _, server := range servers {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	}
}
