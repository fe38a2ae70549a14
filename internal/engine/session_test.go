package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
	"glovebox/internal/testkit/storetest"
)

func cell(t *testing.T, s *engine.Session, code string) *engine.Execution {
	t.Helper()
	x, err := s.Run(t.Context(), engine.Request{Code: code})
	if err != nil {
		t.Fatal(err)
	}
	return x
}

const saveFrame = "import pandas as pd\nsave_dataframe(pd.DataFrame({'n': [5]}), 'five')"

func TestCallsToOneSessionTakeTurns(t *testing.T) {
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	cell(t, s, "import time; count = 0")
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() { cell(t, s, "seen = count; time.sleep(0.005); count = seen + 1") })
	}
	calls.Wait()
	if got := result(t, cell(t, s, "count")); got != "10" {
		t.Errorf("count is %s", got)
	}
}

func TestStoppingACellKeepsTheVariables(t *testing.T) {
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	const loop = "kept = 1; print('so far')\nwhile True: pass"
	x, err := s.Run(t.Context(), engine.Request{Code: loop, Events: func(engine.Event) { s.Interrupt() }})
	if err != nil || x.Status != engine.StatusInterrupted || !strings.HasPrefix(x.Stdout, "so far") || x.Restarted {
		t.Fatalf("interrupted: %+v, %v", x, err)
	}
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	if _, err := s.Run(ctx, engine.Request{Code: loop, Events: func(engine.Event) { hangUp() }}); !errors.Is(err, context.Canceled) {
		t.Fatalf("hung up: %v", err)
	}
	x, err = s.Run(t.Context(), engine.Request{Code: "import os; os.system('sleep 99')", Timeout: 300 * time.Millisecond})
	if err != nil || x.Status != engine.StatusTimeout || x.Restarted {
		t.Fatalf("stuck in a child: %+v, %v", x, err)
	}
	s.Interrupt() // with nothing to stop
	if x := cell(t, s, "kept"); result(t, x) != "1" || x.Stdout != "" || x.Restarted {
		t.Errorf("afterwards: %+v", x)
	}
}

func TestARestartKeepsFilesAndFrames(t *testing.T) {
	s := enginetest.Shared(t).Session(t, engine.Sandbox{MemoryMB: 128})
	frame := result(t, cell(t, s, "with open('note', 'w') as f: f.write('kept')\n"+saveFrame))
	for status, r := range map[engine.Status]engine.Request{
		engine.StatusOutOfMemory: {Code: "import time; hog = [b'x' * (1 << 20) for _ in range(400)]; time.sleep(5)"},
		engine.StatusCrashed:     {Code: "import os; os.abort()"},
		engine.StatusTimeout:     {Code: "import os; os.kill(os.getpid(), 19)", Timeout: 500 * time.Millisecond},
	} {
		cell(t, s, "variable = 1")
		x, err := s.Run(t.Context(), r)
		if err != nil || x.Status != status || !x.Restarted {
			t.Fatalf("want %s and a restart: %+v, %v", status, x, err)
		}
		x = cell(t, s, fmt.Sprintf(`f"""{open('note').read()} {load_dataframe(%s).n[0]} {'variable' in globals()}"""`, frame))
		if got := result(t, x); got != `"kept 5 False"` || x.Restarted || len(x.Files) > 0 {
			t.Errorf("after %s: %s, restarted %t, files %v", status, got, x.Restarted, x.Files)
		}
	}
}

func TestEachLanguageOfASessionHasItsOwnState(t *testing.T) {
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	in := func(language engine.Language, code string) *engine.Execution {
		return testkit.Must(s.Run(t.Context(), engine.Request{Sandbox: engine.Sandbox{Language: language}, Code: code, Timeout: 5 * time.Minute}))
	}
	cell(t, s, "n = 1\nwith open('shared', 'w') as f: f.write('41')")
	in(engine.Node, "const n = Number(require('fs').readFileSync('shared'))")
	if x := in(engine.TypeScript, "const m: number = n + 1; m"); result(t, x) != "42" || x.Restarted {
		t.Errorf("TypeScript got %s", x.Result)
	}
	if x := in(engine.Node, "process.abort()"); !x.Restarted {
		t.Errorf("after an abort: %+v", x)
	}
	if x := cell(t, s, "n"); result(t, x) != "1" || x.Restarted {
		t.Errorf("Python then got %s, and restarted is %t", x.Result, x.Restarted)
	}
}

func TestSessionFiles(t *testing.T) {
	s := enginetest.New(t, func(o *engine.Options) { o.Limits.WorkDirMB, o.Limits.UploadBytes = 1, 4<<20 }).Session(t, engine.Sandbox{})
	put := func(name string, size int) error {
		_, err := s.PutFile(t.Context(), name, strings.NewReader(strings.Repeat("x", size)))
		return err
	}
	if err := errors.Join(put("in/a", 3<<20), put("in/a", 3<<20)); err != nil {
		t.Fatal(err)
	}
	wantFault(t, put("b", 2<<20), fault.TooLarge, "upload limit")
	wantFault(t, put("in/a", 5<<20), fault.TooLarge, "upload limit")
	for _, version := range []string{"v1", "v2"} {
		x := cell(t, s, fmt.Sprintf("import os\nwith open('in/out', 'w') as f: f.write(%q)\nos.path.getsize('in/a') >> 20", version))
		if result(t, x) != "3" || len(x.Files) != 1 {
			t.Errorf("%s: %s with files %+v", version, x.Result, x.Files)
		}
	}
	file, err := s.OpenFile(t.Context(), "in/out")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if content, _ := io.ReadAll(file); string(content) != "v2" {
		t.Errorf("read %q", content)
	}
	cell(t, s, "held = open('in/a')") // so the disk can't shrink yet
	if err := errors.Join(s.DeleteFile(t.Context(), "in/a"), put("b", 2<<20)); err != nil {
		t.Error(err)
	}
	wantFault(t, s.DeleteFile(t.Context(), "in/a"), fault.NotFound, `"in/a"`)
}

func TestSessionsAreAdmittedAndExpire(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.Limits.TenantSessions = 2 })
	create := func(c store.Caller, idle time.Duration) (*engine.Session, error) {
		return rig.Engine.CreateSession(t.Context(), c, engine.SessionOptions{IdleTimeout: idle})
	}
	other := store.Caller{Owner: store.Owner{Key: "test", Tenant: "other"}}
	first, _ := rig.Session(t, engine.Sandbox{}), rig.Session(t, engine.Sandbox{})
	_, err := create(enginetest.Caller, 0)
	wantFault(t, err, fault.Busy, "limit of 2 sessions")
	_, err = rig.Engine.Session(t.Context(), other, first.ID())
	wantFault(t, err, fault.NotFound, "no session")

	// Only those that are awake count, and waking one makes room for it.
	sleep(t, first)
	rig.Session(t, engine.Sandbox{})
	cell(t, first, "1")
	if awake := rig.Engine.Stats().Sessions; awake != 2 {
		t.Errorf("%d are awake", awake)
	}

	awake, asleep := testkit.Must(create(other, time.Second)), testkit.Must(create(other, time.Second))
	_ = asleep.Sleep(t.Context()) // on a busy machine it may have expired already
	eventually(t, "the idle sessions expired", func() bool { return len(storetest.List(t.Context(), rig.Engine.Sessions, other)) == 0 })
	for _, s := range []*engine.Session{awake, asleep} {
		_, err = s.Run(t.Context(), engine.Request{Code: "1"})
		wantFault(t, err, fault.NotFound, "expired")
	}
}

func TestBurstsAndUploadsStayWithinSessionMemory(t *testing.T) {
	const budget = 24 << 20
	rig := enginetest.New(t, func(o *engine.Options) { o.Limits.SessionMemoryMB = budget >> 20 })
	s := rig.Session(t, engine.Sandbox{})
	large := strings.Repeat("x", budget)
	_, err := s.Run(t.Context(), engine.Request{Code: "1", Files: []engine.InputFile{{Name: "large", Content: []byte(large)}}})
	wantFault(t, err, fault.Busy, "the limit for all is 24 MiB")
	_, err = s.PutFile(t.Context(), "large", strings.NewReader(large))
	wantFault(t, err, fault.Busy, "the limit for all is 24 MiB")
	s.Close()

	// Node's sandboxes share no memory, so each costs many times what is reserved for it.
	const burst = 8
	var creating sync.WaitGroup
	for range burst {
		creating.Go(func() {
			options := engine.SessionOptions{Sandbox: engine.Sandbox{Language: engine.Node}}
			if _, err := rig.Engine.CreateSession(t.Context(), enginetest.Caller, options); err != nil && fault.KindOf(err) != fault.Busy {
				t.Error(err)
			}
		})
	}
	creating.Wait()
	if stats := rig.Engine.Stats(); stats.Sessions == burst {
		t.Errorf("all are awake, and use %d MiB", stats.SessionMemoryBytes>>20)
	}
}

func TestCallThatADyingInterpreterNeverReadIsRunAgain(t *testing.T) {
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	// It answers for itself, and dies once the next call is in its socket.
	cell(t, s, `
import os, select, struct
done = b'{"type": "done"}'
os.write(3, struct.pack("<II", len(done), 0) + done)
select.select([3], [], [])
os.kill(os.getpid(), 9)`)
	if x := cell(t, s, "6 * 7"); string(x.Result) != "42" || !x.Restarted {
		t.Errorf("status %s with the result %s, and restarted is %t", x.Status, x.Result, x.Restarted)
	}
}

func TestSavedFramesOutlastTheirSessionUnlessTransient(t *testing.T) {
	rig := enginetest.Shared(t)
	s := rig.Session(t, engine.Sandbox{})
	kept := cell(t, s, saveFrame).Frames[0].ID
	transient := testkit.Must(s.Run(t.Context(), engine.Request{Code: saveFrame, Transient: true})).Frames[0].ID
	if x := cell(t, s, "len(load_dataframe('"+transient+"'))"); x.Error != nil {
		t.Errorf("a later call can't load the transient frame: %+v", x.Error)
	}
	s.Close()
	_, err := rig.Store.Frame(t.Context(), enginetest.Caller, transient)
	wantFault(t, err, fault.NotFound, "")
	x := rig.Run(t, engine.Request{Code: "load_dataframe('df_five')\nload_dataframe('df_other')", Frames: map[string]string{"df_five": kept}})
	if x.Error == nil || *x.Error.Line != 2 || !strings.Contains(x.Error.Message, "this sandbox has df_five") {
		t.Errorf("an unknown frame gave %+v", x.Error)
	}
}

func TestDerivedDataKeepsItsRole(t *testing.T) {
	rig := enginetest.Shared(t)
	as := func(scope store.Scope) store.Caller {
		return store.Caller{Owner: enginetest.Caller.Owner, Scope: scope}
	}
	run := func(c store.Caller, frames map[string]string) (string, error) {
		x, err := rig.Engine.Run(t.Context(), c, engine.Request{Code: saveFrame, Frames: frames})
		if err != nil {
			return "", err
		}
		return x.Frames[0].ID, nil
	}
	north, errNorth := run(as("north"), nil)
	south, errSouth := run(as("south"), nil)
	derived, err := run(as(""), map[string]string{"n": north})
	if err := errors.Join(errNorth, errSouth, err); err != nil {
		t.Fatal(err)
	}
	if _, err := run(as("south"), map[string]string{"d": derived}); err == nil {
		t.Error("another role loaded a derived frame")
	}
	_, err = run(as(""), map[string]string{"n": north, "s": south})
	wantFault(t, err, fault.Forbidden, "another role")

	// A session takes on the role of the first caller that has one.
	s := rig.Session(t, engine.Sandbox{})
	cell(t, testkit.Must(rig.Engine.Session(t.Context(), as("north"), s.ID())), "1")
	_, err = rig.Engine.Session(t.Context(), as("south"), s.ID())
	wantFault(t, err, fault.NotFound, "no session")
}

func TestARefusedCallIsNoCell(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	first := engine.Request{Code: "import os; os.environ['SET_UP']", Setup: engine.Setup{Env: map[string]string{"SET_UP": "yes"}}}
	refused := first
	refused.Frames = map[string]string{"df": "df_missing"}
	_, err := s.Run(t.Context(), refused)
	wantFault(t, err, fault.NotFound, "df_missing")
	if x := testkit.Must(s.Run(t.Context(), first)); x.Cell != 1 || string(x.Result) != `"yes"` {
		t.Errorf("cell %d gave %s, %+v", x.Cell, x.Result, x.Error)
	}
}
