package pool

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/binarytest"
	"glovebox/internal/toolchain"
)

func realPools(t *testing.T) (*Pools, *jail.Host) {
	host := testkit.Must(jail.NewHost(jail.CgroupsAuto))
	ps := New(host, toolchain.New(toolchain.Options{CacheDir: os.Getenv("GLOVEBOX_CACHE_DIR")}), Options{
		Size: 2, PreloadBytes: 1 << 30, Running: func() int { return 0 }, Logger: slog.New(slog.DiscardHandler),
		Spec: jail.Spec{MemoryBytes: 256 << 20, CPUs: 1, Processes: 16, OpenFiles: 64, DiskBytes: 1 << 20, Inodes: 100},
	})
	t.Cleanup(func() {
		if err := ps.Close(); err != nil {
			t.Error(err)
		}
	})
	return ps, host
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never saw that " + what)
		}
	}
}

var bare = guest.Python.Choose("")[0]

// onDemand returns a flavour with a small template of its own, and a function that looks for that and its forks.
func onDemand(name string) (flavour guest.Flavour, isRunning func() bool) {
	recipe := &guest.Recipe{Name: name, Prepare: func(ctx context.Context, tools *toolchain.Toolchain) (jail.Command, error) {
		command, err := bare.Template.Prepare(ctx, tools)
		command.Argv = slices.Insert(slices.Clone(command.Argv), 1, "-X", name)
		return command, err
	}}
	return guest.Flavour{Template: recipe, OnDemand: true}, func() bool {
		return slices.ContainsFunc(binarytest.Descendants(os.Getpid()), func(p binarytest.Process) bool {
			return strings.Contains(p.Command, "\x00"+name+"\x00")
		})
	}
}

func (ps *Pools) chooses(flavour guest.Flavour) bool {
	return ps.Choose([]guest.Flavour{flavour, bare}, false) == flavour
}

func (ps *Pools) expire(flavour guest.Flavour) {
	ps.demand.mu.Lock()
	defer ps.demand.mu.Unlock()
	ps.endLease(ps.demand.leases[flavour.Template])
}

func TestATemplateIsKeptOnlyWhileInDemand(t *testing.T) {
	ps, _ := realPools(t)
	flavour, isRunning := onDemand("wanted")
	gone := func() bool { return !isRunning() }
	if ps.chooses(flavour) {
		t.Error("a run was to wait for a flavour that no code had called for")
	}
	eventually(t, "it was ready", func() bool { return ps.chooses(flavour) })
	larger, _ := onDemand("larger")
	if ps.Choose([]guest.Flavour{larger, flavour, bare}, true) != flavour {
		t.Error("the next best was not used while the best one started")
	}
	ps.expire(flavour)
	eventually(t, "the template and its forks had gone", gone)

	ps.chooses(flavour)
	eventually(t, "a template was starting", isRunning)
	ps.expire(flavour)
	eventually(t, "a template whose lease ended as it started had gone", gone)

	late, _, err := ps.Take(t.Context(), Kind{Flavour: flavour}, 0)
	if err != nil {
		t.Fatal(err)
	}
	ps.Discard(late)
	eventually(t, "a template that a queued run started again had gone", gone)
	eventually(t, "it was ready again", func() bool { return ps.chooses(flavour) })
}

func TestTheBudgetGoesToWhatIsUsedMost(t *testing.T) {
	ps, _ := realPools(t)
	ps.options.PreloadBytes = guessedTemplateBytes
	first, firstIsRunning := onDemand("first")
	second, _ := onDemand("second")
	eventually(t, "the first was ready", func() bool { return ps.chooses(first) })
	for range 50 {
		if !ps.chooses(first) || ps.chooses(second) || ps.demand.leases[second.Template].held {
			t.Fatal("a template took the place of one that is used as much")
		}
	}
	eventually(t, "the second had taken its place", func() bool { return ps.chooses(second) && !firstIsRunning() })

	ps.options.PreloadBytes = 1
	if third, _ := onDemand("third"); ps.chooses(third) || ps.demand.leases[third.Template].held {
		t.Error("a template was started that is larger than the budget")
	}
}

func TestAWaitingSandboxImportsOnlyAPackageThatIsInstalled(t *testing.T) {
	ps, _ := realPools(t)
	paths := testkit.Must(ps.tools.Require(t.Context(), toolchain.PyPI, "humanize"))
	offered, unlisted := bare, bare
	offered.OnDemand, offered.Package = true, "humanize"
	unlisted.OnDemand, unlisted.Package = true, "invented"
	var chosen guest.Flavour
	eventually(t, "it was ready", func() bool {
		chosen = ps.Choose([]guest.Flavour{unlisted, offered, bare}, false)
		return chosen != bare
	})
	if chosen.PackagePath != paths[0] {
		t.Fatalf("chose %+v", chosen)
	}
	s, _, err := ps.Take(t.Context(), Kind{Flavour: bare}, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer ps.Discard(s)
	if err := s.Process.Warm(chosen); err != nil {
		t.Error(err)
	}
	ps.expire(chosen)
	if !ps.template(bare.Template).isUp() {
		t.Error("the template went with the lease, though other flavours need it")
	}
}

func TestAReplacedTemplateCountsUntilItsLastForkEnds(t *testing.T) {
	ps, host := realPools(t)
	ps.options.Size = 0
	old, _, err := ps.Take(t.Context(), Kind{Flavour: bare}, 0)
	if err != nil || host.RetiredMemory() != 0 {
		t.Fatalf("%d bytes are retired: %v", host.RetiredMemory(), err)
	}
	source := ps.template(bare.Template)
	source.mu.Lock()
	source.forks = templateForks
	source.mu.Unlock()
	testkit.Must(source.get(t.Context()))
	eventually(t, "the old template's megabytes counted", func() bool { return host.RetiredMemory() > 1<<20 })
	if !old.Process.Usable() {
		t.Error("its fork did not outlive the replacement")
	}
	ps.Discard(old)
	eventually(t, "they no longer counted", func() bool { return host.RetiredMemory() == 0 })
}

func TestATemplateThatIsBeingReplacedGoesWithItsLease(t *testing.T) {
	ps, _ := realPools(t)
	flavour, isRunning := onDemand("replaced")
	source, prepare := ps.template(flavour.Template), flavour.Template.Prepare
	var held sync.Mutex
	flavour.Template.Prepare = func(ctx context.Context, tools *toolchain.Toolchain) (jail.Command, error) {
		held.Lock()
		defer held.Unlock()
		return prepare(ctx, tools)
	}
	eventually(t, "it was ready", func() bool { return ps.chooses(flavour) })
	eventually(t, "its pool was idle", func() bool { return !ps.pool(Kind{Flavour: flavour}).resize(0, 0) })

	held.Lock()
	source.mu.Lock()
	source.forks = templateForks
	source.mu.Unlock()
	_, replacement := source.claim()
	ps.expire(flavour)
	held.Unlock()
	<-replacement.done
	eventually(t, "both templates had gone", func() bool { return !isRunning() })
}

func TestATemplateWithSharedMemoryIsRefused(t *testing.T) {
	ps, host := realPools(t)
	command := testkit.Must(bare.Template.Prepare(t.Context(), ps.tools))
	command.Argv = []string{command.Argv[0], "-c", "import mmap; shared = mmap.mmap(-1, 1); from glovebox import template; template.main()"}
	if _, err := host.StartTemplate(t.Context(), command); err == nil || !strings.Contains(err.Error(), "forks could reach each other") {
		t.Errorf("it gave %v", err)
	}
}
