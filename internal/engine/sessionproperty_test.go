package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
)

var sessionSeeds = flag.Uint64("session-seeds", 3, "how many random histories of a session to try")

const prelude = `
import os, random, numpy as np, pandas as pd
random.seed(0); np.random.seed(0)
a, b, c, rate = [0], {'list': [0]}, [1], 1
df = pd.DataFrame({'n': np.arange(30_000), 'text': 'x'})
def f(x): return x * rate
class Box:
    def __init__(self, item): self.item = item
    def show(self): return ('first', self.item)
box = Box(a)
def write(name, text, mode):
    os.makedirs(os.path.dirname('/work/' + name), exist_ok=True)
    with open('/work/' + name, mode) as file: file.write(text)`

// cells each take a random number, as N. Some fail, at times half way.
var cells = []string{
	"a.append(N)", "c.append(len(a))", "a = c", "c = [N]", "b['list'] = a", "b['list'].append(N)", "b[N % 5] = box",
	"rate = N", "def f(x): return x * rate + N", "g = (lambda k: lambda: k + rate)(N)", "a.append(g())", "del g",
	"box = Box(b['list'])", "box.item.append(f(N))", "Box.show = lambda self: (N, self.item)",
	"class Box:\n    def __init__(self, item): self.item = item\n    def show(self): return (N, rate)",
	"df['n'] += N", "df.loc[N, 'text'] = 'N'", "df = df.iloc[1:]", "df[f'c{N % 3}'] = df.n * 0.5", "other = df", "other['n'] *= -1",
	"a.append(random.random())", "c.append(float(np.random.random()))", "pd.set_option('display.precision', N % 9)",
	"os.environ[f'V{N % 3}'] = 'N'", "os.environ.pop(f'V{N % 3}')",
	"write(f'd{N % 2}/f{N % 3}', 'N', 'w')", "write(f'd{N % 2}/f{N % 3}', 'N' * 40_000, 'a')", "os.remove(f'/work/d{N % 2}/f{N % 3}')",
	"os.rename('/work/d0', '/work/d1')", "os.chmod(f'/work/d{N % 2}/f{N % 3}', 0o700)", "os.symlink('d0/fN', '/work/link')",
	"a.append(N); write('half', 'N', 'a'); 1 / 0",
}

const describeState = `
def describe():
    import hashlib
    lists = [a, b['list'], c, box.item]
    files = sorted(
        (path, os.lstat(path).st_mode, os.readlink(path) if os.path.islink(path) else name in names and hashlib.md5(open(path, 'rb').read()).hexdigest())
        for root, dirs, names in os.walk('/work') for name in dirs + names for path in [f'{root}/{name}'])
    return '\n'.join(map(repr, [
        sorted(name for name in globals() if name[0] != '_'), lists, [[x is y for x in lists] for y in lists],
        {k: (v.show(), v is box, isinstance(v, Box)) for k, v in b.items() if k != 'list'}, box.show(), isinstance(box, Box), f(3),
        list(df), int(pd.util.hash_pandas_object(df).sum()), globals().get('other') is df, pd.options.display.precision,
        random.random(), np.random.random(), sorted(item for item in os.environ.items() if item[0][0] == 'V'), files]))
print(describe())`

// A history is a session, and the cells that would bring a new one to the same state.
type history struct {
	t           *testing.T
	rig         *enginetest.Rig
	random      *rand.Rand
	session     *engine.Session
	cells       []string
	checkpoints []historyPoint
}

type historyPoint struct {
	id    string
	cells []string
}

func (h *history) step() {
	t, s := h.t, h.session
	switch n := h.random.IntN(100); {
	case n < 72:
		code := strings.ReplaceAll(cells[h.random.IntN(len(cells))], "N", fmt.Sprint(100+h.random.IntN(900)))
		request := engine.Request{Code: code, Atomic: n < 20}
		if n < 6 {
			request.Code += []string{"\nraise ValueError", "\nos.abort()"}[n%2]
		}
		x := testkit.Must(s.Run(t.Context(), request))
		if t.Logf("atomic %t, %s: %s", request.Atomic, x.Status, request.Code); x.Restarted || len(x.Lost)+len(x.Warnings) > 0 {
			t.Fatalf("got %+v", x)
		}
		if !request.Atomic || x.Status == engine.StatusOK {
			h.cells = append(slices.Clip(h.cells), code)
		}
	case n < 80:
		t.Log("checkpoint")
		h.checkpoints = append(h.checkpoints, historyPoint{checkpoint(t, s), h.cells})
	case n < 86 && len(h.checkpoints) > 0:
		i := h.random.IntN(len(h.checkpoints))
		t.Log("rollback to", i)
		rollBack(t, s, h.checkpoints[i].id)
		h.cells = h.checkpoints[i].cells
	case n < 95:
		t.Log("sleep")
		sleep(t, s)
	case n < 98:
		t.Log("branch")
		h.session, h.checkpoints = testkit.Must(s.Branch(t.Context())), nil
		cell(t, s, "a.clear(); write('only-in-the-original', '', 'w')")
		s.Close()
	default:
		t.Log("restart")
		if err := h.rig.Engine.SleepSessions(t.Context()); err != nil {
			t.Fatal(err)
		}
		h.rig.Restart(t)
		h.session = h.rig.Find(t, s.ID())
	}
}

func TestAnyHistoryEndsLikeAnUninterruptedSession(t *testing.T) {
	t.Parallel()
	for seed := range *sessionSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rig := enginetest.New(t)
			h := &history{t: t, rig: rig, random: rand.New(rand.NewPCG(seed, 0)), session: rig.Session(t, engine.Sandbox{})}
			holds(t, h.session, prelude)
			for range 120 {
				h.step()
			}
			plain := rig.Session(t, engine.Sandbox{})
			for _, code := range append([]string{prelude}, h.cells...) {
				cell(t, plain, code)
			}
			got, want := cell(t, h.session, describeState), cell(t, plain, describeState)
			if result(t, got) != result(t, want) || got.Stdout != want.Stdout {
				t.Errorf("got\n%s\nwant\n%s", got.Stdout, want.Stdout)
			}
		})
	}
}
