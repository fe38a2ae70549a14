package toolchain

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

func fillWhole(dir string) error { return os.WriteFile(filepath.Join(dir, "whole"), nil, 0o644) }

func TestConcurrentBuildsFillOnce(t *testing.T) {
	cache := t.TempDir()
	var fills atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			dir, err := New(Options{CacheDir: cache}).Build(t.Context(), "thing", "1", func(dir string) error {
				fills.Add(1)
				return fillWhole(dir)
			})
			if err != nil || !exists(filepath.Join(dir, "whole")) {
				t.Errorf("got %v in %s, with the error %v", names(dir), dir, err)
			}
		})
	}
	group.Wait()
	if fills.Load() != 1 {
		t.Errorf("filled %d times", fills.Load())
	}
}

func TestEachKeyHasItsOwnDirectory(t *testing.T) {
	tools := New(Options{CacheDir: t.TempDir()})
	first := testkit.Must(tools.Build(t.Context(), "thing", "1", fillWhole))
	if second := testkit.Must(tools.Build(t.Context(), "thing", "../2", fillWhole)); second == first || filepath.Dir(second) != tools.CacheDir() {
		t.Errorf("got %s and %s", first, second)
	}
}

func TestFailedBuildLeavesNothing(t *testing.T) {
	tools := New(Options{CacheDir: t.TempDir()})
	failure := errors.New("the network went away")
	_, err := tools.Build(t.Context(), "thing", "1", func(dir string) error { return errors.Join(fillWhole(dir), failure) })
	if !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
	if left := append(names(tools.path("staging")), names(tools.CacheDir())...); !slices.Equal(left, []string{"locks", "staging"}) {
		t.Errorf("left %v", left)
	}
}

func TestKilledBuildIsRedone(t *testing.T) {
	tools := New(Options{CacheDir: t.TempDir()})
	child := exec.CommandContext(t.Context(), testkit.Must(os.Executable()))
	child.Env = append(os.Environ(), stuckInstall+"="+tools.CacheDir())
	defer testkit.Must(child.StdinPipe()).Close()
	output := testkit.Must(child.StdoutPipe())
	check(t, child.Start())
	testkit.Must(bufio.NewReader(output).ReadString('\n'))

	impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := tools.Build(impatient, "thing", "1", fillWhole); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while another process was filling it, got %v", err)
	}

	check(t, child.Process.Kill())
	_ = child.Wait()
	dir := testkit.Must(tools.Build(t.Context(), "thing", "1", fillWhole))
	if got := append(names(dir), names(tools.path("staging"))...); !slices.Equal(got, []string{"whole"}) {
		t.Errorf("the directory and the staging area hold %v", got)
	}
}

func TestBuildIsReadableUnderAnyUmask(t *testing.T) {
	for _, umask := range []int{0o077, 0} {
		tools := New(Options{CacheDir: filepath.Join(t.TempDir(), "new", "cache")})
		before := syscall.Umask(umask)
		dir, err := tools.build(t.Context(), "packages/group/thing", func(dir string) error {
			return errors.Join(
				os.Mkdir(filepath.Join(dir, "sub"), 0o777),
				os.WriteFile(filepath.Join(dir, "sub", "data"), nil, 0o666),
				os.WriteFile(filepath.Join(dir, "program"), nil, 0o777),
			)
		})
		syscall.Umask(before)
		check(t, err)
		for name, want := range map[string]fs.FileMode{"../..": 0o755, "..": 0o755, ".": 0o755, "sub": 0o755, "sub/data": 0o644, "program": 0o755} {
			if got := testkit.Must(os.Stat(filepath.Join(dir, name))).Mode().Perm(); got != want {
				t.Errorf("under umask %o, %s has mode %o, want %o", umask, name, got, want)
			}
		}
	}
}

func TestUnusableCacheNamesTheSetting(t *testing.T) {
	file := write(t, filepath.Join(t.TempDir(), "file"), "", 0o644)
	_, err := New(Options{CacheDir: file}).Build(t.Context(), "thing", "1", fillWhole)
	wantFault(t, err, fault.Internal, "GLOVEBOX_CACHE_DIR")

	t.Setenv("HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	_, err = New(Options{}).Build(t.Context(), "thing", "1", fillWhole)
	wantFault(t, err, fault.Internal, "GLOVEBOX_CACHE_DIR")
}
