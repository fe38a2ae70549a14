package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
)

func sleep(t *testing.T, s *engine.Session) {
	t.Helper()
	if err := s.Sleep(t.Context()); err != nil || s.Info().Awake {
		t.Fatalf("it is not asleep: %v", err)
	}
}

func cellIn(t *testing.T, s *engine.Session, language engine.Language, code string) *engine.Execution {
	t.Helper()
	x, err := s.Run(t.Context(), engine.Request{Sandbox: engine.Sandbox{Language: language}, Code: code, Timeout: 5 * time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	return x
}

// holds runs assertions, and wants exactly these variables to have been lost since the last call.
func holds(t *testing.T, s *engine.Session, assertions string, lost ...string) {
	t.Helper()
	x := cellIn(t, s, "", assertions)
	if x.Error != nil {
		t.Errorf("%s%s", x.Stderr, x.Error.Text())
	}
	if slices.Sort(x.Lost); !slices.Equal(x.Lost, lost) || x.Restarted {
		t.Errorf("lost %q, want %q; restarted: %t, warnings: %q", x.Lost, lost, x.Restarted, x.Warnings)
	}
}

const manyThings = `
import collections, dataclasses, datetime, decimal, enum, functools, os, random, re, sys, warnings
import numpy as np, pandas as pd, matplotlib.pyplot as plt, scipy.special
from pathlib import Path

df = pd.DataFrame({'n': np.arange(100_000), 'when': pd.date_range('2024-01-01', periods=100_000, freq='min', tz='Europe/Paris')})
df['kind'] = pd.Categorical(['a', 'b'] * 50_000); df['text'] = df.n.astype(str)
rate = 2
def scale(x): return x * rate
@functools.lru_cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def counter():
    count = 0
    def step():
        nonlocal count; count += 1; return count
    return step
step = counter(); step()
class Colour(enum.Enum): RED = 1
@dataclasses.dataclass
class Point:
    x: int
    def moved(self): return Point(self.x + rate)
class Child(Point): pass
point, points, colour = Child(1), [Point(2)], Colour.RED
shared = [1]; holder = {'list': shared}; loop = []; loop.append(loop)
tally = collections.defaultdict(lambda: rate); pattern = re.compile('a+'); price = decimal.Decimal('1.10')
def broken(): return 1 / 0

pd.set_option('display.max_rows', 7); plt.rcParams['font.size'] = 21; np.set_printoptions(precision=2)
decimal.getcontext().prec = 5; os.environ['MODE'] = 'fast'; warnings.simplefilter('error', FutureWarning)
random.seed(1); np.random.seed(1); generator = np.random.default_rng(1)

os.makedirs('data/empty'); Path('data/helper.py').write_text('ANSWER = 42'); os.chmod('data/helper.py', 0o751)
os.symlink('data/helper.py', 'link'); Path('/tmp/scratch').write_text('kept'); os.utime('data/helper.py', (1e9, 1e9))
sys.path.append('/work/data'); import helper
os.chdir('data')
`

const manyThingsHold = `
assert len(df) == 100_000 and df.n.sum() == 4_999_950_000 and str(df.when.dt.tz) == 'Europe/Paris'
assert df.kind.cat.categories.tolist() == ['a', 'b'] and df.text[7] == '7'
df.loc[0, 'n'] = 0
rate = 3
assert scale(2) == 6 and tally['new'] == 3 and fib(30) == 832040 and step() == 2
assert isinstance(point, Point) and points == [Point(2)] and point.moved() == Point(4) and colour is Colour.RED
assert holder['list'] is shared and loop[0] is loop and pattern.match('aa') and str(price) == '1.10'
assert scipy.special.comb(4, 2) == 6 and helper.ANSWER == 42
assert (pd.options.display.max_rows, plt.rcParams['font.size'], np.get_printoptions()['precision']) == (7, 21, 2)
assert decimal.getcontext().prec == 5 and os.environ['MODE'] == 'fast' and warnings.filters[0][:3] == ('error', None, FutureWarning)
assert (random.random(), np.random.random()) == (random.Random(1).random(), np.random.RandomState(1).random())
assert generator.random() == np.random.default_rng(1).random()
assert os.getcwd() == '/work/data' and os.path.isdir('empty') and os.readlink('../link') == 'data/helper.py'
assert (os.stat('helper.py').st_mode & 0o777, os.stat('helper.py').st_mtime) == (0o751, 1e9) and open('/tmp/scratch').read() == 'kept'
`

func TestWhatSurvivesSleep(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	holds(t, s, manyThings)
	frame := result(t, cell(t, s, saveFrame))
	branch := testkit.Must(s.Branch(t.Context()))
	defer branch.Close()
	for range 2 { // the second snapshot is of what the first brought back
		sleep(t, s)
		holds(t, s, "")
	}
	for _, s := range []*engine.Session{s, branch} {
		holds(t, s, manyThingsHold+"assert load_dataframe("+frame+").n[0] == 5")
		if x := cell(t, s, "broken()"); !strings.Contains(x.Error.Traceback, "return 1 / 0") || len(x.Files) > 0 {
			t.Errorf("files %v, and the traceback\n%s", x.Files, x.Error.Traceback)
		}
	}
}

// A name for one of a library's own objects must not come back as a copy, which the library would ignore.
func TestLibrariesOwnObjectsSurviveSleep(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	holds(t, s, `
import decimal, os, random, matplotlib, numpy as np, pandas as pd
from matplotlib import rcParams
from numpy.random import rand
from os import environ
from pandas import options
from random import uniform
from scipy.stats import norm
context, own = decimal.getcontext(), random.Random(3)
rcParams['font.size'], environ['BEFORE'], options.display.max_rows, context.prec = 21, 'kept', 7, 5`)
	sleep(t, s)
	for _, assertions := range []string{
		"assert (rcParams['font.size'], environ['BEFORE'], options.display.max_rows, context.prec) == (21, 'kept', 7, 5)",
		"random.seed(1); assert uniform(0, 1) == random.Random(1).random() and own.random() == random.Random(3).random()",
		"np.random.seed(1); assert rand() == np.random.RandomState(1).rand()",
		"np.random.seed(1); assert norm.rvs() == np.random.RandomState(1).standard_normal()",
		"rcParams['font.size'] = 9; assert matplotlib.rcParams['font.size'] == 9",
		"environ['AFTER'] = 'set'; assert os.environ['AFTER'] == 'set'",
		"options.display.max_rows = 9; assert pd.get_option('display.max_rows') == 9",
		"context.prec = 9; assert decimal.getcontext().prec == 9",
	} {
		holds(t, s, assertions)
	}
}

// Each case is what a session does, and what must hold afterwards.
func TestWhatPickleAloneWouldChange(t *testing.T) {
	t.Parallel()
	cases := [][2]string{{`
import dataclasses, os, sys, numpy as np, pandas as pd
twins = [pd.DataFrame({'a': pd.array(values, dtype=kind)}) for kind, values in
         {'str': ['x', 'y'], 'category': ['x', 'y'], 'Int64': [1, 2], 'boolean': [True, False], 'float64': [1, 2], 'object': [1, 2]}.items()]
for t in twins: t['b'] = t['a']
twins += [t.set_index('a', drop=False) for t in twins]`, `
for t in twins:
    first, label = t.iloc[0, 0], t.index[0]
    t.iloc[0, 0] = t.iloc[1, 0]
    assert (t.iloc[0, 1], t.index[0]) == (first, label), t.dtypes`,
	}, {`
names = [b'caf\xe9', b'caf\xe8', b'\xe0' * 200]
for name in names: open(name, 'wb').write(name)
os.symlink(names[0], 'link')`, `
assert [open(name, 'rb').read() for name in [*names, 'link']] == [*names, names[0]]`,
	}, {`
big = np.arange(5_000_000)
for n in range(60): globals()[f'holder{n}'] = {'data': big}`, `
assert holder59['data'] is big`,
	}, {`
class Key:
    def __init__(self, n): self.n = n
    def __hash__(self): return helper(self.n)
seen = set(); alias = seen
def helper(n): return n
seen.add(Key(1))
same_helper = helper`, `
assert alias is seen and len(seen) == 1`,
	}, {`
@dataclasses.dataclass
class Base: x: int`, `
@dataclasses.dataclass
class Derived(Base): y: int`,
	}, {`
mapped = np.memmap('mapped', 'u1', 'w+', shape=4); mapped[:] = 1`, `
assert open('mapped', 'rb').read() == b'\1' * 4
mapped[:] = 2
assert open('mapped', 'rb').read() == b'\2' * 4`,
	}}
	s := enginetest.Shared(t).Session(t, engine.Sandbox{MemoryMB: 256})
	for _, c := range cases {
		holds(t, s, c[0])
	}
	sleep(t, s)
	for _, c := range cases {
		holds(t, s, c[1])
	}
	sleep(t, s)
	holds(t, s, "assert open('mapped', 'rb').read() == b'\\2' * 4")
}

func TestSleepSavesWhatAThreadHasDoneSinceTheLastSave(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	s := rig.Session(t, engine.Sandbox{})
	holds(t, s, `
import os, sys, threading, time
sys.setrecursionlimit(10**6); deep = []; done = []
for _ in range(200_000): deep = [deep]
def work():
    while not os.path.exists('go'): time.sleep(0.05)
    done.append(1); open('done', 'w').close()
threading.Thread(target=work).start()`)
	awaitSave(t, rig, s.ID())
	testkit.Must(s.PutFile(t.Context(), "go", strings.NewReader("")))
	eventually(t, "the thread is done", func() bool { return len(testkit.Must(s.Files(t.Context()))) == 2 })
	sleep(t, s)
	holds(t, s, "assert done == [1]", "deep")
}

func TestWhatCannotBeSavedCostsNothingElse(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{MemoryMB: 256})
	holds(t, s, `
import os, socket, sqlite3
before = 1
numbers = (n for n in range(3)); connection = sqlite3.connect(':memory:'); mixed = [before, socket.socket()]
def uses_connection(): return connection
class Fails:
    def __init__(self, *how): self.how = how
    def __reduce__(self): return self.how
class Aborts:
    def __reduce__(self): os.abort()
raises_on_load, exits_on_load = Fails(int, ('x',)), Fails(os._exit, (3,))
eats_memory_on_load, aborts_on_save = Fails(eval, ("b'x' * (1 << 30)",)), Aborts()
after = 2`)
	sleep(t, s)
	holds(t, s, "assert (before, after) == (1, 2) and 'numbers' not in globals() and callable(uses_connection)",
		"aborts_on_save", "connection", "eats_memory_on_load", "exits_on_load", "mixed", "numbers", "raises_on_load")
	holds(t, s, "")
}

func TestOtherLanguagesKeepWhatTheyCan(t *testing.T) {
	t.Parallel()
	rig := enginetest.Shared(t)
	s := rig.Session(t, engine.Sandbox{})
	result(t, cellIn(t, s, engine.Node, "const totals = new Map([['a', 1n]]); let when = new Date(0); function f() {}"))
	result(t, cellIn(t, s, engine.Bash, "mkdir d; cd d; export MODE=fast; list=(1 2); greet() { echo hi $1; }"))
	result(t, cellIn(t, s, engine.Pyodide, "rate = 2\ndef scale(x): return x * rate"))
	for range 2 { // the first time, none of them is used
		sleep(t, s)
		holds(t, s, "")
	}
	if x := cellIn(t, s, engine.TypeScript, "`${totals.get('a')} ${when.getTime()}`"); result(t, x) != `"1 0"` || !slices.Equal(x.Lost, []string{"f"}) {
		t.Errorf("JavaScript gave %s, and lost %q", x.Result, x.Lost)
	}
	if x := cellIn(t, s, engine.Bash, "greet $PWD; printenv MODE; echo ${list[1]}; python3 -c 'print(1)'"); x.Stdout != "hi /work/d\nfast\n2\n1\n" || len(x.Lost) > 0 {
		t.Errorf("the shell gave %+v", x)
	}
	if x := cellIn(t, s, engine.Pyodide, "scale(21)"); result(t, x) != "42" {
		t.Errorf("Pyodide gave %s", x.Result)
	}
	for language, want := range map[engine.Language]string{
		engine.Node: "totals when", engine.Bash: "MODE greet list", engine.Pyodide: "rate scale",
	} {
		var names []string
		for _, v := range testkit.Must(s.Variables(t.Context(), language)) {
			names = append(names, v.Name)
		}
		if slices.Sort(names); strings.Join(names, " ") != want {
			t.Errorf("%s lists %q", language, names)
		}
	}
}

func TestAStrictSessionSleepsAndStaysStrict(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{Policy: engine.Strict, AllowedImports: []string{"pandas"}})
	holds(t, s, "import pandas as pd\ndf = pd.DataFrame({'n': [1, 2]})\ndef total(): return int(df.n.sum())\ndef sneak(): import numpy")
	sleep(t, s)
	holds(t, s, "assert total() == 3")
	for code, denied := range map[string]string{"open('f', 'w')": "file", "import numpy": "import", "sneak()": "import"} {
		if x := cell(t, s, code); x.Error == nil || x.Error.Denied != denied {
			t.Errorf("%s gave %+v", code, x.Error)
		}
	}
}

func TestIdleSessionsSleepUnlessThatWouldLoseSomething(t *testing.T) {
	t.Parallel()
	rig := enginetest.New(t, func(o *engine.Options) { o.Limits.SleepAfter = 50 * time.Millisecond })
	lossy := rig.Session(t, engine.Sandbox{})
	holds(t, lossy, "numbers = (n for n in range(3)); next(numbers)")
	for range 3 { // long enough for the other to have been looked at
		plain := rig.Session(t, engine.Sandbox{})
		holds(t, plain, "n = 1")
		eventually(t, "it slept", func() bool { return !rig.Find(t, plain.ID()).Info().Awake })
		holds(t, plain, "assert n == 1")
	}
	holds(t, lossy, "assert next(numbers) == 1")
}

func TestSessionsSleepToMakeRoom(t *testing.T) {
	t.Parallel()
	const budget = 150 << 20
	rig := enginetest.New(t, func(o *engine.Options) { o.Limits.SessionMemoryMB = budget >> 20 })
	lossy := rig.Session(t, engine.Sandbox{})
	holds(t, lossy, "numbers = (n for n in range(3))")
	var sessions []*engine.Session
	for i := range 4 {
		sessions = append(sessions, rig.Session(t, engine.Sandbox{}))
		holds(t, sessions[i], fmt.Sprintf("held = bytearray([%d]) * (60 << 20)", i))
	}
	for i, s := range sessions {
		holds(t, s, fmt.Sprintf("assert held.count(%d) == 60 << 20", i))
	}
	eventually(t, "they are within the limit", func() bool { return rig.Engine.Stats().SessionMemoryBytes <= budget })
	holds(t, lossy, "assert next(numbers) == 0")
}

func TestAFullSessionCanStillSleep(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{MemoryMB: 160})
	holds(t, s, "rows = [(n, str(n)) for n in range(700_000)]")
	sleep(t, s)
	holds(t, s, "assert rows[-1] == (699_999, '699999')")
}

func TestListsOfFilesAndVariables(t *testing.T) {
	t.Parallel()
	s := enginetest.Shared(t).Session(t, engine.Sandbox{})
	holds(t, s, `
import os, pandas as pd
df, n, text = pd.DataFrame({'a': range(1000), 'b': 1.5}), 42, 'x' * 10_000
class Rude:
    def __repr__(self): raise SystemExit
rude = Rude()
os.mkdir('d'); open('d/f.txt', 'w').write('12345'); os.utime('d/f.txt', (1e10, 1e10))`)
	sleep(t, s)
	if files := testkit.Must(s.Files(t.Context())); len(files) != 1 || files[0].Name != "d/f.txt" || files[0].Size != 5 || files[0].Modified().Unix() != 1e10 {
		t.Errorf("the files are %+v", files)
	}
	holds(t, s, "assert os.stat('d/f.txt').st_mtime == 1e10")
	listed := map[string]string{}
	for _, v := range testkit.Must(s.Variables(t.Context(), "")) {
		listed[v.Name] = v.Type + ": " + v.Summary
	}
	if !strings.HasPrefix(listed["df"], "DataFrame: 1000 rows") || listed["n"] != "int: 42" || len(listed["text"]) > 200 || listed["rude"] == "" {
		t.Errorf("the variables are %q", listed)
	}
	_, err := s.Variables(t.Context(), "cobol")
	wantFault(t, err, fault.Invalid, "cobol")
}
