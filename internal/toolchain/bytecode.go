package toolchain

import (
	"context"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

// compileBytecode compiles the modules under dir, which a jail sees read-only
// at guestDir. It parses them and runs none. Packages' own tests are skipped:
// they are half of the work, and sandboxes don't import them.
func compileBytecode(ctx context.Context, python, dir, guestDir string) error {
	shards := make([]strings.Builder, min(runtime.GOMAXPROCS(0), 16))
	count := 0
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == "tests":
			return filepath.SkipDir
		case entry.Type().IsRegular() && strings.HasSuffix(path, ".py"):
			shards[count%len(shards)].WriteString(path + "\n")
			count++
		}
		return nil
	})
	if err != nil {
		return err
	}
	// compileall's own worker pool would outlive an install that is killed.
	group, ctx := errgroup.WithContext(ctx)
	for i := range min(count, len(shards)) {
		group.Go(func() error {
			_, err := command{
				argv:  []string{python, "-I", "-S", "-X", "utf8", "-W", "ignore", "-c", compileScript, dir, guestDir},
				stdin: shards[i].String(),
			}.run(ctx)
			return err
		})
	}
	return group.Wait()
}
