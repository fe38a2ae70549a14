package engine_test

import (
	"flag"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
	"glovebox/internal/testkit/storetest"
)

// chunksOf returns the files that hold a session's snapshots, by path.
func chunksOf(rig *enginetest.Rig, id string) map[string]fs.FileInfo {
	found := map[string]fs.FileInfo{}
	for _, name := range testkit.Must(filepath.Glob(filepath.Join(rig.Dir, "owners/*/*/chunks", id, "*"))) {
		if info, err := os.Stat(name); err == nil {
			found[name] = info
		}
	}
	return found
}

func awaitSave(t *testing.T, rig *enginetest.Rig, id string) {
	t.Helper()
	eventually(t, "it is saved", func() bool {
		record := testkit.Must(rig.Store.Session(t.Context(), enginetest.Caller, id))
		return !strings.Contains(string(record.Body), `"unsaved"`)
	})
}

func TestACrashLosesOnlyWhatWasNotSavedAndSaysSo(t *testing.T) {
	t.Parallel()
	rig := enginetest.New(t)
	s := rig.Session(t, engine.Sandbox{})
	holds(t, s, "n = 1; open('f', 'w').write('1')")
	awaitSave(t, rig, s.ID())
	rig.Restart(t)
	s = rig.Find(t, s.ID())
	holds(t, s, "assert (n, open('f').read()) == (1, '1')")

	// This call is never saved, since it never ends.
	awaitSave(t, rig, s.ID())
	running := make(chan struct{})
	go func() {
		_, _ = s.Run(t.Context(), engine.Request{
			Code: "n = 2; import time; print(end='x', flush=True); time.sleep(600)", Events: func(engine.Event) { close(running) },
		})
	}()
	<-running
	eventually(t, "the record knows of it", func() bool {
		return strings.Contains(string(testkit.Must(rig.Store.Session(t.Context(), enginetest.Caller, s.ID())).Body), `"unsaved"`)
	})
	rig.Restart(t)
	after := rig.Find(t, s.ID())
	if x := cell(t, after, "n"); result(t, x) != "1" || !x.Restarted || len(x.Warnings) != 1 || !strings.Contains(x.Warnings[0], "stopped without saving") {
		t.Errorf("after the crash: %+v", x)
	}
	holds(t, after, "")
}

func TestACommandIsToldOfACrashDuringAnother(t *testing.T) {
	t.Parallel()
	rig := enginetest.New(t)
	start := func(s *engine.Session, script string) *engine.Command {
		command, follower, err := s.StartCommand(t.Context(), engine.CommandRequest{Script: script})
		if err != nil {
			t.Fatal(err)
		}
		follower.Close()
		return command
	}
	s := rig.Session(t, engine.Sandbox{})
	start(s, "sleep 600")
	testkit.Must(s.Branch(t.Context())) // a save, after which the command may write more
	rig.Restart(t)
	eventually(t, "a command has the warning", func() bool {
		command := start(rig.Find(t, s.ID()), "true")
		<-command.Done()
		return strings.Contains(strings.Join(command.Warnings, ""), "stopped without saving")
	})
}

func TestUnchangedDataIsNotWrittenAgain(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	s := rig.Session(t, engine.Sandbox{})
	holds(t, s, `
import os, numpy as np, pandas as pd
df = pd.DataFrame(np.random.random((500_000, 4))); df['text'] = df[0].astype(str)
open('large', 'wb').write(os.urandom(20 << 20))`)
	sleep(t, s)
	before := chunksOf(rig, s.ID())
	holds(t, s, "note = 'one more'; total = df[0].sum()")
	checkpoint(t, s)
	sleep(t, s)
	var total, written int64
	for name, info := range chunksOf(rig, s.ID()) {
		if total += info.Size(); before[name] == nil || !before[name].ModTime().Equal(info.ModTime()) {
			written += info.Size()
		}
	}
	if total < 40<<20 || total > 60<<20 || written > 1<<20 {
		t.Errorf("%d bytes are stored, of which %d are new", total, written)
	}

	holds(t, s, "del df; os.remove('large')")
	if err := s.DeleteCheckpoint(t.Context(), testkit.Must(s.Checkpoints(t.Context()))[0].ID); err != nil {
		t.Fatal(err)
	}
	sleep(t, s)
	if left := len(chunksOf(rig, s.ID())); left > 5 {
		t.Errorf("%d chunks are left", left)
	}
	s.Close()
	if left := len(chunksOf(rig, s.ID())); left > 0 {
		t.Errorf("%d chunks outlast the session", left)
	}
}

func TestSnapshotsCountAgainstQuotasAndGoWithTheirTenant(t *testing.T) {
	t.Parallel()
	rig := enginetest.NewWithStore(t, store.Options{Quota: store.Quota{KeyBytes: 5 << 20}})
	s := rig.Session(t, engine.Sandbox{})
	holds(t, s, "import os; large = os.urandom(10 << 20)")
	wantFault(t, s.Sleep(t.Context()), fault.StorageFull, "quota")
	_, err := s.Branch(t.Context())
	wantFault(t, err, fault.StorageFull, "quota")
	if x := cell(t, s, "len(large) >> 20"); result(t, x) != "10" || len(x.Warnings) != 1 || !strings.Contains(x.Warnings[0], "not being saved") {
		t.Errorf("afterwards: %+v", x)
	}
	holds(t, s, "large = large[:1 << 20]")
	sleep(t, s)

	if err := rig.Store.DeleteTenant(t.Context(), enginetest.Caller.Owner); err != nil {
		t.Fatal(err)
	}
	if left := storetest.List(t.Context(), rig.Engine.Sessions, enginetest.Caller); len(left)+len(chunksOf(rig, s.ID())) > 0 {
		t.Errorf("these outlast their tenant: %v", left)
	}
}

func TestADamagedSnapshotHarmsOnlyItsOwnSession(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	const fill = "import numpy as np; small = 1; large = np.full(1 << 20, 7, 'u1'); open('f', 'wb').write(b'f' * (1 << 20))"
	bystander := rig.Session(t, engine.Sandbox{})
	holds(t, bystander, fill)
	damaged := func(harm func(name string, content []byte)) *engine.Execution {
		s := testkit.Must(bystander.Branch(t.Context()))
		defer s.Close()
		for name := range chunksOf(rig, s.ID()) {
			harm(name, testkit.Must(os.ReadFile(name)))
		}
		x := cell(t, s, "import os; ' '.join(n for n in ('small', 'large', 'f') if n in globals() or os.path.exists(n))")
		sleep(t, s)
		holds(t, s, "")
		return x
	}
	overwrite := func(first byte) func(string, []byte) {
		return func(name string, content []byte) {
			if len(content) >= 1<<20 && content[0] == first {
				content[100]++
				_ = os.WriteFile(name, content, 0o600)
			}
		}
	}
	if x := damaged(overwrite(7)); result(t, x) != `"small f"` || !slices.Equal(x.Lost, []string{"large"}) {
		t.Errorf("with a variable damaged: %+v", x)
	}
	if x := damaged(overwrite('f')); result(t, x) != `"small large"` || len(x.Warnings) != 1 || !strings.Contains(x.Warnings[0], "/work/f") {
		t.Errorf("with a file damaged: %+v", x)
	}
	if x := damaged(func(name string, _ []byte) { _ = os.Remove(name) }); result(t, x) != `""` || !x.Restarted || len(x.Warnings) != 1 {
		t.Errorf("with all of it gone: %+v", x)
	}
	sleep(t, bystander)
	holds(t, bystander, "assert small == 1 and large.sum() == 7 << 20")
}

func TestAHostileSnapshotStaysInItsJail(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	outside := t.TempDir()
	s := rig.Session(t, engine.Sandbox{})
	holds(t, s, `
import os
outside = '`+outside+`'
class Payload:
    def __reduce__(self): return os.system, (f'echo ran >/work/ran; echo escaped >{outside}/by-pickle',)
payload = Payload()
os.symlink(outside, 'link'); os.symlink('/', 'root'); os.mkfifo('pipe')
os.mkdir('d'); open('d/file', 'w').write('x')`)
	id := checkpoint(t, s)
	holds(t, s, "import shutil; shutil.rmtree('d'); os.symlink(outside, 'd')")
	rollBack(t, s, id)
	sleep(t, s)
	holds(t, s, "assert open('ran').read() == 'ran\\n' and open('d/file').read() == 'x' and not os.path.islink('d')")
	if escaped := testkit.Must(os.ReadDir(outside)); len(escaped) > 0 {
		t.Errorf("these are outside: %v", escaped)
	}

	// One that answers for its interpreter, and never stops sending.
	holds(t, s, `
import struct
class Flood:
    def __reduce__(self):
        header = b'{"type": "output", "name": "../../x"}'
        for _ in range(100): os.write(3, struct.pack('<II', len(header), 1) + header + b'x')
        os._exit(0)
flood = Flood()`)
	sleep(t, s)
	holds(t, s, "assert outside", "flood")
}

func TestARolesBarsOutlastWakingBranchingAndRollback(t *testing.T) {
	t.Parallel()
	listed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer listed.Close()
	rig := enginetest.New(t, func(o *engine.Options) { o.AllowHosts = []string{listed.Listener.Addr().String()} })
	frameOf := func(lineage store.Lineage) map[string]string {
		source := testkit.Must(rig.Store.OpenFrame(t.Context(), enginetest.Caller, rig.Run(t, engine.Request{Code: saveFrame}).Frames[0].ID))
		defer source.Close()
		data := testkit.Must(rig.Store.Stage())
		testkit.Must(data.ReadFrom(source))
		return map[string]string{"df": testkit.Must(rig.Engine.AdoptFrame(t.Context(), enginetest.Caller.Owner, data, store.Frame{Lineage: lineage})).ID}
	}
	north, south := frameOf(store.Lineage{Scope: "north", Confidential: true}), frameOf(store.Lineage{Scope: "south"})

	s := rig.Session(t, engine.Sandbox{})
	holds(t, s, `
import os, urllib.request
proxy = os.environ['http_proxy']
def online():
    try: return urllib.request.build_opener(urllib.request.ProxyHandler({'http': proxy})).open('`+listed.URL+`', timeout=20).status == 200
    except OSError: return False
assert online()`)
	id := checkpoint(t, s)
	result(t, testkit.Must(s.Run(t.Context(), engine.Request{Code: "secret = load_dataframe('df')", Frames: north})))
	barred := func(when string, s *engine.Session) {
		t.Log(when)
		holds(t, s, "assert not online() and 'http_proxy' not in os.environ")
		_, err := s.Run(t.Context(), engine.Request{Code: "1", Frames: south})
		wantFault(t, err, fault.NotFound, "")
		_, err = rig.Engine.Session(t.Context(), store.Caller{Owner: enginetest.Caller.Owner, Scope: "south"}, s.ID())
		wantFault(t, err, fault.NotFound, "no session")
		if saved := cell(t, s, saveFrame).Frames[0]; saved.Lineage != (store.Lineage{Scope: "north", Confidential: true}) {
			t.Errorf("it saves frames as %+v", saved.Lineage)
		}
	}
	barred("in a branch", testkit.Must(s.Branch(t.Context())))
	rollBack(t, s, id)
	barred("after a rollback to before the role", s)
	sleep(t, s)
	rig.Restart(t)
	barred("after a restart", rig.Find(t, s.ID()))
}

var writeFixture = flag.String("write-session", "", "store a session in this directory, as the fixture of a new format")

// Each directory of testdata/sessions is a store with one session, as the release that it is named for saved it.
func TestSessionsOfEarlierReleasesWake(t *testing.T) {
	t.Parallel()
	small := strings.NewReplacer("100_000", "10", "50_000", "5", "4_999_950_000", "45")
	if *writeFixture != "" {
		rig := enginetest.New(t, func(o *engine.Options) { o.Limits.IdleTimeout, o.Limits.MaxIdleTimeout = 1e6*time.Hour, 1e6*time.Hour })
		s := rig.Session(t, engine.Sandbox{})
		holds(t, s, small.Replace(manyThings))
		result(t, cellIn(t, s, engine.Node, "const totals = new Map([['a', 1n]])"))
		result(t, cellIn(t, s, engine.Bash, "cd data; MODE=fast"))
		checkpoint(t, s)
		holds(t, s, "later = 1")
		sleep(t, s)
		if err := os.CopyFS(*writeFixture, os.DirFS(filepath.Join(rig.Dir, "owners"))); err != nil {
			t.Fatal(err)
		}
	}
	fixtures := testkit.Must(os.ReadDir("testdata/sessions"))
	for _, fixture := range fixtures {
		rig := enginetest.New(t)
		if err := os.CopyFS(filepath.Join(rig.Dir, "owners"), os.DirFS("testdata/sessions/"+fixture.Name())); err != nil {
			t.Fatal(err)
		}
		s := rig.Find(t, storetest.List(t.Context(), rig.Engine.Sessions, enginetest.Caller)[0].ID)
		holds(t, s, "assert later == 1")
		rollBack(t, s, testkit.Must(s.Checkpoints(t.Context()))[0].ID)
		holds(t, s, small.Replace(manyThingsHold)+"assert 'later' not in globals()")
		if got := result(t, cellIn(t, s, engine.Node, "String(totals.get('a'))")) + cellIn(t, s, engine.Bash, "echo $PWD $MODE").Stdout; got != `"1"/work/data fast`+"\n" {
			t.Errorf("%s: the other languages gave %s", fixture.Name(), got)
		}
	}
}
