//go:build deploy

package deploy

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"glovebox/internal/testkit"
)

// run returns what a program prints, and fails the test if the program fails.
func run(t *testing.T, argv ...string) string {
	t.Helper()
	return testkit.Must(try(argv...))
}

func try(argv ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(argv, " "), err, out, stderr.String())
	}
	return string(out), nil
}

// start runs a server until the test ends, and shows its log if the test failed.
func start(t *testing.T, argv ...string) {
	t.Helper()
	log := testkit.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if text := testkit.Must(os.ReadFile(log.Name())); t.Failed() {
			t.Logf("the end of %s's log:\n%s", filepath.Base(argv[0]), text[max(0, len(text)-4000):])
		}
		check(t, log.Close())
	})
}

func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for err := attempt(); err != nil; err = attempt() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(500 * time.Millisecond)
	}
}

func freePort(t *testing.T) string {
	t.Helper()
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func wantText(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%.3000s", want, got)
		}
	}
}
