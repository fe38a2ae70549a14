package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
)

func checkpoint(t *testing.T, s *engine.Session) string {
	t.Helper()
	made, err := s.Checkpoint(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return made.ID
}

func rollBack(t *testing.T, s *engine.Session, id string) {
	t.Helper()
	if err := s.Rollback(t.Context(), id); err != nil {
		t.Fatal(err)
	}
}

const (
	beforeDamage = `
import os, numpy as np, pandas as pd
df = pd.DataFrame({'n': np.arange(1000)}); items = [1]
os.mkdir('d'); open('d/kept', 'w').write('old'); open('changed', 'w').write('old'); open('same-size', 'w').write('old')`
	damage = `
df.loc[0, 'n'] = -1; items.append(2); added = 1; pd.set_option('display.max_rows', 3)
os.remove('d/kept'); os.rmdir('d'); open('changed', 'a').write('new'); open('added', 'w').write('new')
was = os.stat('same-size'); open('same-size', 'r+').write('new'); os.utime('same-size', ns=(was.st_atime_ns, was.st_mtime_ns))
print('so far', flush=True)
`
	undamaged = `
assert df.n[0] == 0 and items == [1] and 'added' not in globals() and pd.options.display.max_rows != 3
assert [open(name).read() for name in ('d/kept', 'changed', 'same-size')] == ['old'] * 3 and not os.path.exists('added')`
)

// threads are the states that an interpreter may be in when it is copied, each with a check that it still works.
var threads = map[string][2]string{
	"none":   {"numbers = (n for n in range(9))", "assert next(numbers) == 0"},
	"arrow":  {"import pyarrow as pa; table = pa.table({'n': range(10**5)}); table.group_by('n').aggregate([])", "assert len(table.group_by('n').aggregate([])) == 10**5"},
	"duckdb": {"import duckdb; duckdb.sql('set threads = 4'); duckdb.sql('select sum(range) from range(5000000)').fetchall()", "assert duckdb.sql('select count(distinct range) from range(5000000)').fetchall() == [(5000000,)]"},
	"python": {"import threading, time; threading.Thread(target=time.sleep, args=(600,), daemon=True).start()", ""},
}

func TestACheckpointCanBeReturnedToAgainAndAgain(t *testing.T) {
	t.Parallel()
	for name, code := range threads {
		t.Run(name, func(t *testing.T) {
			s := enginetest.Shared(t).Session(t, engine.Sandbox{})
			holds(t, s, code[0]+beforeDamage)
			id := checkpoint(t, s)
			for range 2 {
				holds(t, s, damage)
				rollBack(t, s, id)
				holds(t, s, code[1]+undamaged)
			}
		})
	}
}

func TestAtomicUndoesEveryKindOfFailure(t *testing.T) {
	t.Parallel()
	failures := map[engine.Status]engine.Request{
		engine.StatusError:       {Code: "1 / 0"},
		engine.StatusTimeout:     {Code: "sum(range(10**12))", Timeout: 2 * time.Second}, // inside C, where no signal is seen
		engine.StatusOutOfMemory: {Code: "import time; hog = [b'x' * (1 << 20) for _ in range(900)]; time.sleep(20)"},
		engine.StatusCrashed:     {Code: "os.abort()"},
	}
	for name, code := range threads {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := enginetest.Shared(t).Session(t, engine.Sandbox{MemoryMB: 400})
			holds(t, s, code[0]+beforeDamage)
			for status, request := range failures {
				request.Code, request.Atomic = damage+request.Code, true
				x, err := s.Run(t.Context(), request)
				if err != nil || x.Status != status || x.Restarted || len(x.Lost) > 0 || x.Stdout != "so far\n" {
					t.Fatalf("want %s: %+v, %v", status, x, err)
				}
				holds(t, s, undamaged)
			}
			holds(t, s, code[1])
			result(t, testkit.Must(s.Run(t.Context(), engine.Request{Code: damage, Atomic: true})))
			holds(t, s, "assert added == 1 and os.path.exists('added')")
		})
	}
	_, err := enginetest.Shared(t).Engine.Run(t.Context(), enginetest.Caller, engine.Request{Code: "1", Atomic: true})
	wantFault(t, err, fault.Invalid, "atomic is for a session")
}

func TestAFailedAtomicCallLeavesWhatCameBefore(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, call, after string }{
		"directory": {"os.mkdir('d'); os.chdir('d'); open('a', 'w').close()", "os.remove('a'); os.rmdir('/work/d')", "open('a')"},
		"child":     {"import subprocess; child = subprocess.Popen(['sleep', '600'])", "", "assert child.poll() is None"},
		"sparse":    {"open('a', 'w').truncate(255 << 20); open('b', 'w').write('x' * (2 << 20))", "", "assert os.path.getsize('a') and len(open('b').read()) == 2 << 20"},
		"mapped":    {"import numpy as np; m = np.memmap('m', 'u1', 'w+', shape=1); m[0] = 1", "m[0] = 9", "assert (m[0], open('m', 'rb').read()) == (1, b'\\1')"},
		"remapped":  {"import numpy as np; open('m', 'wb').write(b'\\1')", "np.memmap('m', 'u1', 'r+')[0] += 1", "assert open('m', 'rb').read() == b'\\1'"},
		"duckdb": {
			"import duckdb, tempfile; duckdb.sql('set threads = 2'); duckdb.execute('create table t as select 1'); d = tempfile.TemporaryDirectory(); open(d.name + '/f', 'w').close()",
			"", "assert duckdb.sql('from t').fetchall() == [(1,)]; open(d.name + '/f')",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := enginetest.Shared(t).Session(t, engine.Sandbox{})
			holds(t, s, "import os; "+c.before)
			if x := testkit.Must(s.Run(t.Context(), engine.Request{Code: c.call + "\n1 / 0", Atomic: true})); x.Error.Name != "ZeroDivisionError" || len(x.Lost) > 0 {
				t.Errorf("got %+v, %+v", x, x.Error)
			}
			holds(t, s, c.after)
		})
	}
}

func TestTheServerHoldsNoEndlessListOfFiles(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	holds(t, s, "import os; d = '/tmp' + ('/' + 'd' * 250) * 14; os.makedirs(d)\nfor n in range(1500): open(f'{d}/{n}', 'w').close()")
	_, err := s.Checkpoint(t.Context())
	wantFault(t, err, fault.TooLarge, "paths")
}

func TestUndoInOtherLanguages(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sandbox           engine.Sandbox
		set, change, show string
	}{
		"node":   {engine.Sandbox{Language: engine.Node}, "const items = [1]", "items.push(2); throw new Error()", "console.log(items.length)"},
		"bash":   {engine.Sandbox{Language: engine.Bash}, "N=1; echo >f", "N=2; rm f; cd /tmp; false", "test -f f && echo $N"},
		"strict": {engine.Sandbox{Policy: engine.Strict}, "items = [1]", "items.append(2); 1 / 0", "print(len(items))"},
	} {
		s := enginetest.Shared(t).Session(t, c.sandbox)
		want := func(after string) {
			if x := cellIn(t, s, "", c.show); x.Stdout != "1\n" || x.Restarted {
				t.Errorf("%s, after %s: %+v", name, after, x)
			}
		}
		holds(t, s, c.set)
		testkit.Must(s.Run(t.Context(), engine.Request{Code: c.change, Atomic: true}))
		want("an atomic call")
		id := checkpoint(t, s)
		cellIn(t, s, "", c.change)
		rollBack(t, s, id)
		want("a rollback")
	}
}

func TestCheckpointsAreBoundedAndOutlastSleep(t *testing.T) {
	t.Parallel()
	rig := enginetest.New(t)
	s := rig.Session(t, engine.Sandbox{})
	var ids []string
	for {
		holds(t, s, fmt.Sprintf("n = %d; open('n', 'w').write(str(n))", len(ids)))
		made, err := s.Checkpoint(t.Context())
		if err != nil {
			wantFault(t, err, fault.Invalid, fmt.Sprintf("limit of %d checkpoints", len(ids)))
			break
		}
		ids = append(ids, made.ID)
	}
	// Each fork may also have the remains of the one that saved it.
	holds(t, s, `
import glob
states = [open(p).read().split()[2] for p in glob.glob('/proc/[0-9]*/stat')]
assert len(states) - states.count('Z') < 12 and states.count('Z') < 12, states`)
	visit := func() {
		for _, i := range []int{len(ids) - 1, 0, len(ids) - 2, 5} {
			rollBack(t, s, ids[i])
			holds(t, s, fmt.Sprintf("assert (n, open('n').read()) == (%d, '%[1]d')", i))
		}
	}
	visit()
	sleep(t, s)
	rig.Restart(t)
	s = rig.Find(t, s.ID())
	visit()
	if err := s.DeleteCheckpoint(t.Context(), ids[0]); err != nil {
		t.Fatal(err)
	}
	wantFault(t, s.Rollback(t.Context(), ids[0]), fault.NotFound, "no checkpoint")
	if left := testkit.Must(s.Checkpoints(t.Context())); len(left) != len(ids)-1 || left[0].ID != ids[1] {
		t.Errorf("%d are left", len(left))
	}
}

func TestAParkedCheckpointIsCountedInMemory(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	s := rig.Session(t, engine.Sandbox{})
	holds(t, s, "import numpy as np; a = np.ones(80 << 20, 'u1')")
	id := checkpoint(t, s)
	holds(t, s, "a += 1")
	used := func() int64 { return rig.Find(t, s.ID()).Info().MemoryUsedBytes }
	eventually(t, "both copies are counted", func() bool { return used() > 160<<20 })
	if err := s.DeleteCheckpoint(t.Context(), id); err != nil {
		t.Fatal(err)
	}
	eventually(t, "one is freed", func() bool { holds(t, s, ""); time.Sleep(300 * time.Millisecond); return used() < 160<<20 })
}

func TestACheckpointOutlivesACallThatRunsOutOfMemory(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{MemoryMB: 256})
	holds(t, s, "kept = b'x' * (100 << 20)")
	id := checkpoint(t, s)
	if x := cell(t, s, "del kept; import time; hog = [b'x' * (1 << 20) for _ in range(900)]; time.sleep(20)"); x.Status != engine.StatusOutOfMemory {
		t.Fatalf("got %+v", x)
	}
	rollBack(t, s, id)
	holds(t, s, "assert len(kept) == 100 << 20")
}

func TestAnUploadIsUndoneOnlyByARollback(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	id := checkpoint(t, s)
	uploaded := make(chan error, 1)
	testkit.Must(s.Run(t.Context(), engine.Request{
		Code: "import time; print(end='x', flush=True); time.sleep(0.3); 1 / 0", Atomic: true,
		Events: func(engine.Event) {
			go func() { _, err := s.PutFile(t.Context(), "upload", strings.NewReader("x")); uploaded <- err }()
		},
	}))
	if err := <-uploaded; err != nil {
		t.Fatal(err)
	}
	holds(t, s, "import os; assert os.path.exists('upload')")
	rollBack(t, s, id)
	holds(t, s, "import os; assert not os.path.exists('upload')")
}

func TestRollbackUndoesWhatAThreadDidBetweenCalls(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	holds(t, s, `
import os, threading, time
done = []
def work():
    while not os.path.exists('go'): time.sleep(0.05)
    done.append(1); open('done', 'w').close()
threading.Thread(target=work).start()`)
	before := checkpoint(t, s)
	testkit.Must(s.PutFile(t.Context(), "go", strings.NewReader("")))
	eventually(t, "the thread is done", func() bool { return len(testkit.Must(s.Files(t.Context()))) == 2 })
	rollBack(t, s, before)
	holds(t, s, "assert done == [] and not os.listdir()")
}
