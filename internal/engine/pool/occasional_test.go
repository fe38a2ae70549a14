package pool

import (
	"log/slog"
	"os"
	"slices"
	"strings"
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
		Size: 2, Running: func() int { return 0 }, Logger: slog.New(slog.DiscardHandler),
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

// bareIsRunning looks for the template and its forks.
func bareIsRunning() bool {
	return slices.ContainsFunc(binarytest.Descendants(os.Getpid()), func(p binarytest.Process) bool {
		return strings.HasSuffix(p.Command, "bare\x00")
	})
}

func TestAnOccasionalFlavourIsKeptOnlyWhileInUse(t *testing.T) {
	ps, _ := realPools(t)
	occasional, usual := bare, guest.Node.Session
	occasional.Occasional = true
	chosen := func(strict bool) bool { return ps.Choose([]guest.Flavour{occasional, usual}, strict) == occasional }
	if chosen(false) {
		t.Error("a run was to wait for a flavour that no code had called for")
	}
	eventually(t, "it was ready for both policies", func() bool { return chosen(false) && chosen(true) })

	ps.endLease(Kind{occasional, true})
	if !ps.template(bare.Template).isUp() {
		t.Error("the template went while the standard policy still called for it")
	}
	ps.endLease(Kind{occasional, false})
	eventually(t, "the template and its forks had gone", func() bool { return !bareIsRunning() })

	chosen(false)
	eventually(t, "a template was starting", bareIsRunning)
	ps.endLease(Kind{occasional, false})
	eventually(t, "a template whose lease ended as it started had gone", func() bool { return !bareIsRunning() })
	eventually(t, "it was ready again", func() bool { return chosen(false) })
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
