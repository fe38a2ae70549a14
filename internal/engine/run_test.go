package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

func result(t *testing.T, x *engine.Execution) string {
	t.Helper()
	if x.Status != engine.StatusOK {
		t.Fatalf("status %s: %+v", x.Status, x.Error)
	}
	return string(x.Result)
}

func wantFault(t *testing.T, err error, kind fault.Kind, text string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (kind %d), want kind %d with %q", err, fault.KindOf(err), kind, text)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never saw that " + what)
		}
	}
}

func TestBadRequestsNameTheCause(t *testing.T) {
	e := enginetest.Shared(t).Engine
	file := func(name string) engine.InputFile { return engine.InputFile{Name: name} }
	for text, r := range map[string]engine.Request{
		"ceiling of 600000":       {Timeout: time.Hour},
		"ceiling of 4096":         {Sandbox: engine.Sandbox{MemoryMB: 5000}},
		"at least 16":             {Sandbox: engine.Sandbox{MemoryMB: -1}},
		`unknown policy "lax"`:    {Sandbox: engine.Sandbox{Policy: "lax"}},
		`unknown mode "repl"`:     {Mode: "repl"},
		"must be a JSON object":   {Arguments: json.RawMessage("[1]")},
		"not UTF-8":               {Code: "\xff"},
		`env can't hold "A=B"`:    {Env: map[string]string{"A=B": ""}},
		`"../x" can't name`:       {Files: []engine.InputFile{file("../x")}},
		`"/etc/x" can't name`:     {Files: []engine.InputFile{file("/etc/x")}},
		`"a" twice`:               {Files: []engine.InputFile{file("a"), file("./a")}},
		`"a/b" in the work direc`: {Files: []engine.InputFile{file("a"), file("a/b")}},
	} {
		_, err := e.Run(t.Context(), enginetest.Caller, r)
		wantFault(t, err, fault.Invalid, text)
	}
	_, err := e.Run(t.Context(), enginetest.Caller, engine.Request{Code: strings.Repeat("#", 4<<20+1)})
	wantFault(t, err, fault.TooLarge, "limit of 4194304")

	strict := enginetest.New(t, func(o *engine.Options) { o.Policy = engine.Strict }).Engine
	_, err = strict.Run(t.Context(), enginetest.Caller, engine.Request{Sandbox: engine.Sandbox{Policy: engine.Standard}})
	wantFault(t, err, fault.Invalid, "can't loosen")
}

func TestAnInterpreterThatEndsByItself(t *testing.T) {
	for code, want := range map[string]string{
		"os._exit(0)":                            "ok 0",
		"os._exit(3)":                            "error 3",
		"os.abort()":                             "crashed 134",
		"os.execv('/bin/true', ['true'])":        "ok 0",
		"os.fork() and os._exit(4); sleep(1000)": "error 4",
	} {
		x := enginetest.Shared(t).Run(t, engine.Request{Code: "import os; from time import sleep; print('before')\n" + code})
		if got := fmt.Sprint(x.Status, " ", x.ExitCode); got != want || x.Stdout != "before\n" {
			t.Errorf("%s: got %s with %q, want %s", code, got, x.Stdout, want)
		}
	}
}

func TestInputsAreOutsideTheQuotaAndComeBackOnlyIfChanged(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.Limits.WorkDirMB = 2 })
	huge := filepath.Join(t.TempDir(), "huge")
	if err := errors.Join(os.WriteFile(huge, nil, 0o644), os.Chmod(huge, 0o644), os.Truncate(huge, 40<<20)); err != nil {
		t.Fatal(err)
	}
	x := rig.Run(t, engine.Request{
		Inline: true,
		Files: []engine.InputFile{
			{Name: "big.bin", Content: make([]byte, 5<<20)}, {Name: "in/edited.txt", Content: []byte("v1")}, {Name: "huge.bin", Path: huge},
		},
		Code: `
import os, pathlib
pathlib.Path("in/edited.txt").write_text("v2")
pathlib.Path("/tmp/own").write_bytes(b"x" * (1 << 20))
[os.path.getsize(name) >> 20 for name in ("big.bin", "huge.bin")]`,
	})
	if got := strings.ReplaceAll(result(t, x), " ", ""); got != "[5,40]" {
		t.Errorf("sizes are %s", got)
	}
	if len(x.Files) != 1 || x.Files[0].Name != "in/edited.txt" || string(enginetest.Content(x.Files[0])) != "v2" || x.Files[0].MimeType != "text/plain" {
		t.Errorf("files are %+v", x.Files)
	}
}

func TestHangingUpCancelsTheRun(t *testing.T) {
	e := enginetest.Shared(t).Engine
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	_, err := e.Run(ctx, enginetest.Caller, engine.Request{
		Code: "print('started')\nwhile True: pass", Timeout: 10 * time.Minute, Events: func(engine.Event) { hangUp() },
	})
	if !errors.Is(err, context.Canceled) || e.Stats().Running != 0 {
		t.Errorf("got %v, with %+v", err, e.Stats())
	}
}

func TestABurstWaitsAndFinishes(t *testing.T) {
	const burst = 24
	rig := enginetest.New(t, func(o *engine.Options) { o.Limits.Concurrency, o.Limits.Queue = 1, burst })
	holding, release := context.WithCancel(t.Context())
	defer release()
	var runs sync.WaitGroup
	runs.Go(func() {
		_, _ = rig.Engine.Run(holding, enginetest.Caller, engine.Request{Code: "import time; time.sleep(600)", Timeout: 10 * time.Minute})
	})
	eventually(t, "the first run started", func() bool { return rig.Engine.Stats().Running == 1 })
	for i := range burst {
		runs.Go(func() {
			x, err := rig.Engine.Run(t.Context(), enginetest.Caller, engine.Request{Code: fmt.Sprint(i)})
			if err != nil || string(x.Result) != fmt.Sprint(i) {
				t.Errorf("run %d: %+v, %v", i, x, err)
			}
		})
	}
	eventually(t, "the burst queued", func() bool { return rig.Engine.Stats().Queued == burst })
	_, err := rig.Engine.Run(t.Context(), enginetest.Caller, engine.Request{Code: "1"})
	wantFault(t, err, fault.Busy, "queue is full")
	release()
	runs.Wait()
}

func TestAWarmEngineHasSandboxesWaitingAndClosesCleanly(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	t.Run("", func(t *testing.T) {
		observed := make(chan engine.Observation, 1)
		rig := enginetest.New(t, func(o *engine.Options) { o.Warm, o.Observe = true, func(o engine.Observation) { observed <- o } })
		eventually(t, "a run found a sandbox waiting", func() bool {
			result(t, rig.Run(t, engine.Request{Code: "1"}))
			time.Sleep(50 * time.Millisecond)
			return (<-observed).PoolHit
		})
	})
}

func TestARuntimeMayLiveWhereTheJailHasItsOwnDirectories(t *testing.T) {
	rig := enginetest.Shared(t)
	node, err := rig.Tools.Node(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp("/tmp", "glovebox-node-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	program, err := os.ReadFile(node.HostPath)
	if err := errors.Join(err, os.WriteFile(dir+"/node", program, 0o755), os.Chmod(dir+"/node", 0o755)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GLOVEBOX_NODE", dir+"/node")
	rig = enginetest.New(t)
	older := rig.Session(t, engine.Sandbox{}) // its jail was made before the root had Node
	request := engine.Request{Sandbox: engine.Sandbox{Language: engine.Node}, Code: "process.execPath"}
	for _, x := range []*engine.Execution{rig.Run(t, request), rig.Run(t, request), testkit.Must(older.Run(t.Context(), request))} {
		if got := result(t, x); got != `"`+dir+`/node"` {
			t.Errorf("ran %s", got)
		}
	}
}
