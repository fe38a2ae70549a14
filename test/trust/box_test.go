package trust

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/budget"
	"glovebox/internal/engine/box"
	"glovebox/internal/engine/pool"
	"glovebox/internal/engine/process"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
	"glovebox/internal/toolchain"
)

// A resident is one of three programs in a box, with the code that the test needs in its language.
type resident struct {
	name    string
	flavour guest.Flavour
	// remember sets a variable, writes a file and leaves a child; recall prints the variable and all files.
	remember, recall, die, hog string
}

// shell is a plain command. It reads lines from its channel, and knows nothing of the protocol.
var shell = guest.Flavour{Template: guest.Launcher, Plain: true, Exec: &guest.Recipe{
	Name: "sh",
	Prepare: func(context.Context, *toolchain.Toolchain) (jail.Command, error) {
		return jail.Command{Argv: []string{"/bin/sh", "-c", "exec sh <&3"}, Env: []string{"PATH=/usr/bin:/bin"}}, nil
	},
}}

var residents = []resident{
	{
		"python", guest.Python.Session,
		"import glob, os, subprocess\nv = 'kept'\nopen('python', 'w').write('P')\nchild = subprocess.Popen(['sleep', '601'], start_new_session=True)",
		"print(globals().get('v'), *(open(f).read() for f in sorted(glob.glob('*'))), sep='', end='')",
		"os.kill(os.getpid(), 11)",
		"hog = [b'x' * (1 << 20) for _ in range(600)]; __import__('time').sleep(60)",
	},
	{
		"node", guest.Node.Session,
		"var v = 'kept', fs = require('fs'); fs.writeFileSync('node', 'N'); require('child_process').spawn('sleep', ['602']).unref()",
		"void process.stdout.write(globalThis.v + fs.readdirSync('.').sort().map((f) => fs.readFileSync(f)).join(''))",
		"process.kill(process.pid, 'SIGKILL')",
		"var hog = []; for (let i = 0; i < 600; i++) hog.push(Buffer.alloc(1 << 20, 1)); await new Promise((r) => setTimeout(r, 60000))",
	},
	{
		"sh", shell,
		"v=kept; printf S >sh; sleep 603 &",
		`printf %s "$v"; cat *`,
		"kill -TERM $$",
		"head -c 600M /dev/zero | tail -c 600M >/dev/null; sleep 60", // the hog is its child
	},
}

func (r resident) run(t *testing.T, b *box.Box, code string) (stdout string, end process.Ending) {
	t.Helper()
	text := new(budget.Budget).NewSpool()
	end = testkit.Must(b.Process(t.Context(), r.flavour)).Run(t.Context(), process.Job{
		Send: func(conn *guest.Conn) error {
			if r.flavour.Plain {
				const done = `printf '\017\0\0\0\0\0\0\0{"type":"done"}' >&3`
				_, err := io.WriteString(testkit.Must(b.Process(t.Context(), r.flavour)).Channel, code+"\n"+done+"\n")
				return err
			}
			job := guest.Job{Mode: "cell", Session: true, CodeBytes: len(code), Limits: guest.JobLimits{ResultBytes: 1 << 20}}
			return conn.Run(job, strings.NewReader(code))
		},
		Handle: func(*process.Run, *guest.Message) error { return nil },
		Stdout: process.NewCapture(text, 1000, nil), Timeout: 5 * time.Minute, Grace: time.Second,
	})
	if end.Done != nil && end.Done.Error != nil {
		t.Fatalf("%s: %s", r.name, end.Done.Error.Traceback)
	}
	return string(testkit.Must(text.Bytes())), end
}

func newBox(t *testing.T, cgroups jail.Cgroups) *box.Box {
	tools := enginetest.Shared(t).Tools
	host, err := jail.NewHost(cgroups)
	if err != nil {
		t.Fatal(err)
	}
	pools := pool.New(host, tools, pool.Options{
		Running: func() int { return 0 }, Logger: slog.Default(),
		Spec: jail.Spec{MemoryBytes: 512 << 20, CPUs: 2, Processes: 64, OpenFiles: 256, DiskBytes: 1 << 20, Inodes: 100},
	})
	services := &box.Services{Pools: pools, Tools: tools, Log: slog.Default(), Rank: func(store.Owner) int { return 0 }}
	b := services.New(box.Options{MemoryMB: 256})
	t.Cleanup(func() {
		b.Close()
		if err := pools.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func TestBoxProcessesLiveAndDieApart(t *testing.T) {
	for _, cgroups := range []jail.Cgroups{jail.CgroupsRequired, jail.CgroupsOff} {
		t.Run("cgroups "+string(cgroups), func(t *testing.T) { liveAndDieApart(t, newBox(t, cgroups)) })
	}
}

func liveAndDieApart(t *testing.T, b *box.Box) {
	for _, r := range residents {
		r.run(t, b, r.remember)
	}
	// An idle process that is the largest by far must still not be the one to go.
	residents[0].run(t, b, "ballast = b'x' * (90 << 20)")
	look := residents[2]
	for _, victim := range []resident{residents[1], residents[2], residents[0]} {
		for _, code := range []string{victim.hog, victim.die} {
			_, end := victim.run(t, b, code)
			if hog := code == victim.hog; end.Done != nil || hog != errors.Is(end.Stopped, process.ErrOutOfMemory) || end.Exit.Signal == 0 ||
				!hog && victim.name == "sh" && end.Exit.Signal != unix.SIGTERM {
				t.Fatalf("%s, after %.30q: %+v", victim.name, code, end)
			}
			b.RemoveDead()
			for _, r := range residents {
				if lost := b.TakeLost(r.flavour); lost != (r.name == victim.name) {
					t.Fatalf("%s died of %.30q, and whether %s was lost is %t", victim.name, code, r.name, lost)
				}
			}
			victim.run(t, b, victim.remember)
			for _, r := range residents {
				if got, _ := r.run(t, b, r.recall); got != "keptNPS" {
					t.Fatalf("%s died of %.30q, and %s then had %q", victim.name, code, r.name, got)
				}
			}
			// All see one /proc. A victim's child went with it, and the others' stayed.
			eventually(t, func() string {
				sleepers, _ := look.run(t, b, `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' '\n' | grep -x '60[23]' | sort | tr -d '\n'`)
				return map[bool]string{false: "the children are " + sleepers}[sleepers == "602603"]
			})
		}
	}
}

// The limit on processes is the box's, however many were started in it.
func TestBoxHasOneLimitOnProcesses(t *testing.T) {
	b := newBox(t, jail.CgroupsOff)
	residents[2].run(t, b, "for i in $(seq 40); do sleep 600 & done")
	forked, _ := residents[0].run(t, b, source(t, "hogs.py")+"\nprint(processes())")
	var count int
	if err := json.Unmarshal([]byte(forked), &count); err != nil || count < 15 || count > 22 {
		t.Errorf("beside 42 processes, with a limit of 64, Python forked %q", forked)
	}
}
