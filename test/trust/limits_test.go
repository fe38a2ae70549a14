package trust

import (
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/enginetest"
)

// Under cgroup v2 this needs a delegated cgroup, which `make test` asks systemd for.
func TestLimitsBind(t *testing.T) { limitsBind(t, "required") }

func TestFallbackLimitsBind(t *testing.T) { limitsBind(t, "off") }

// fallsBehind shows that a limit on CPU binds. A busy machine slows any program, so
// the limited one must stay within most while a free one, at the same time, gets
// three times as much. Each returns its share of a core.
func fallsBehind(t *testing.T, most float64, limited, free func() float64) {
	t.Helper()
	for range 10 {
		control := make(chan float64)
		go func() { control <- free() }()
		got, could := limited(), <-control
		if got > most {
			t.Fatalf("it got %.2f cores, and a free program %.2f", got, could)
		}
		if could > 3*got {
			return
		}
	}
	t.Fatal("a free program never got much more: the limit doesn't bind, or the machine is too busy to tell")
}

func limitsBind(t *testing.T, cgroups string) {
	tight := func(o *engine.Options) {
		o.Cgroups = cgroups
		o.Limits.MemoryMB, o.Limits.Processes, o.Limits.OpenFiles = 128, 24, 100
		o.Limits.WorkInodes, o.Limits.OutputBytes = 500, 100_000
	}
	rig := enginetest.New(t, tight)
	small := enginetest.New(t, tight, func(o *engine.Options) { o.Limits.WorkDirMB, o.Limits.CPUs = 16, 0.1 })
	hog := func(t *testing.T, rig *enginetest.Rig, function string, arguments map[string]any) *engine.Execution {
		defer stillServes(t, rig)
		return call(t, rig, engine.Sandbox{}, "hogs.py", function, arguments)
	}

	for _, function := range []string{"memory", "memory_in_children", "memory_in_files", "memory_to_the_brim"} {
		t.Run(function, func(t *testing.T) {
			x := hog(t, rig, function, nil)
			if x.Status != engine.StatusOutOfMemory || !strings.Contains(x.Error.Message, "128 MiB") {
				t.Errorf("status %s: %+v", x.Status, x.Error)
			}
			if function == "memory" && x.Stdout != "before\n" {
				t.Errorf("stdout is %q", x.Stdout)
			}
		})
	}
	t.Run("memory that is asked for", func(t *testing.T) {
		if held := decode[int](t, rig.Run(t, engine.Request{
			Sandbox: engine.Sandbox{MemoryMB: 1024}, Code: source(t, "hogs.py") + "\nlen(hold(600))", Timeout: 5 * time.Minute,
		})); held != 600 {
			t.Errorf("held %d MiB", held)
		}
	})
	t.Run("files larger than the memory that is left", func(t *testing.T) {
		if held := decode[int](t, hog(t, rig, "read_past_memory", nil)); held != 104 {
			t.Errorf("held %d MiB", held)
		}
	})
	t.Run("memory in Node", func(t *testing.T) {
		x := rig.Run(t, engine.Request{Sandbox: engine.Sandbox{Language: engine.Node}, Timeout: 5 * time.Minute, Code: `
const held = [];
for (let i = 0; i < 400; i++) held.push(Buffer.alloc(1 << 20, 1));
await new Promise((done) => setTimeout(done, 2000));`})
		if x.Status != engine.StatusOutOfMemory {
			t.Errorf("status %s: %+v", x.Status, x.Error)
		}
	})
	for _, c := range []struct {
		function    string
		rig         *enginetest.Rig
		least, most int
	}{
		{"processes", rig, 20, 23},
		{"threads", rig, 20, 23},
		{"descriptors", rig, 90, 96},
		{"inodes", rig, 480, 500},
		{"disk", small, 15, 16},
	} {
		t.Run(c.function, func(t *testing.T) {
			if got := decode[int](t, hog(t, c.rig, c.function, nil)); got < c.least || got > c.most {
				t.Errorf("the guest got %d, want %d to %d", got, c.least, c.most)
			}
		})
	}
	share := func(t *testing.T, rig *enginetest.Rig) func() float64 {
		return func() float64 {
			return decode[float64](t, call(t, rig, engine.Sandbox{}, "hogs.py", "cpu_share", map[string]any{"seconds": 2}))
		}
	}
	t.Run("cpu", func(t *testing.T) { fallsBehind(t, 0.25, share(t, small), share(t, rig)) })
	for name, c := range map[string]struct {
		code   string
		status engine.Status
	}{
		"endless loop":     {"while True: pass", engine.StatusTimeout},
		"endless printing": {"while True: print('x' * 999)", engine.StatusTimeout},
		"ignored signals":  {source(t, "hogs.py") + "\ndeaf()", engine.StatusTimeout},
		"stopped":          {"import os, signal; os.kill(0, signal.SIGSTOP); __import__('time').sleep(120)", engine.StatusTimeout},
		"fork loop":        {source(t, "hogs.py") + "\nfork_loop()", engine.StatusTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			x := rig.Run(t, engine.Request{Sandbox: engine.Sandbox{MemoryMB: 512}, Code: c.code, Timeout: 300 * time.Millisecond})
			if x.Status != c.status || len(x.Stdout) > 100_000 {
				t.Errorf("status %s with %d bytes of output: %+v", x.Status, len(x.Stdout), x.Error)
			}
			stillServes(t, rig)
		})
	}
	t.Run("output", func(t *testing.T) {
		x := rig.Run(t, engine.Request{Code: "import sys\nfor out in sys.stdout, sys.stderr: out.write('é' * 3_000_000)\n'finished'"})
		if decode[string](t, x) != "finished" || !x.Truncated || x.Stdout != strings.Repeat("é", 50_000) || x.Stderr != x.Stdout {
			t.Errorf("truncated is %t, with %d and %d bytes", x.Truncated, len(x.Stdout), len(x.Stderr))
		}
	})
	t.Run("cpu between calls", func(t *testing.T) {
		session := rig.Session(t, engine.Sandbox{})
		run := func(code string) float64 {
			x, err := session.Run(t.Context(), engine.Request{Code: code})
			if err != nil {
				t.Fatal(err)
			}
			return decode[float64](t, x)
		}
		run(`
import threading, time
used = {}  # CPU time, by the tenth of a second
def tenth(): return int(10 * time.monotonic())
def used_by(end): return max(cpu for at, cpu in list(used.items()) if at <= end)
def spin():
    while True: used[tenth()] = time.process_time()
used[0] = 0
threading.Thread(target=spin, daemon=True).start()
0`)
		fallsBehind(t, 0.25, func() float64 {
			// It has its CPU while it saves itself. A branch has that over with, for the next two seconds.
			if _, err := session.Branch(t.Context()); err != nil {
				t.Fatal(err)
			}
			run("start = tenth(); 0")
			for began := time.Now(); time.Since(began) < 2*time.Second; { // a watch looks as often, which is no reason for CPU
				if _, err := session.Stat(t.Context(), "/tmp"); err != nil {
					t.Fatal(err)
				}
				time.Sleep(100 * time.Millisecond)
			}
			return run("used_by(start + 18) - used_by(start + 8)")
		}, share(t, rig))
	})
}
