package toolchain

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const maxErrorLines = 12

// command is one run of an installer or of a host interpreter.
type command struct {
	argv  []string
	dir   string
	env   []string // added to the server's own
	stdin string
	// cause picks what matters from the errors of a command that failed. The default is their end.
	cause func(stderr string) string
}

// run returns the command's output, or an error that ends with what it gave as the cause.
func (c command) run(ctx context.Context) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.argv[0], c.argv[1:]...)
	cmd.Dir = c.dir
	cmd.Env = slices.Concat(os.Environ(), c.env)
	cmd.Stdin = strings.NewReader(c.stdin)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = 10 * time.Second

	// An installer must not outlive us. The signal comes when the thread that
	// started it ends, so that thread is held until then.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		text := stderr.String()
		if c.cause != nil {
			text = c.cause(text)
		}
		return nil, fmt.Errorf("%s: %w%s", filepath.Base(c.argv[0]), err, lastLines(text, maxErrorLines))
	}
	return stdout.Bytes(), nil
}

// lastLines returns the end of text, with each line set off on one of its own.
func lastLines(text string, limit int) string {
	lines := slices.Collect(strings.Lines(strings.TrimSpace(text)))
	if len(lines) == 0 {
		return ""
	}
	return "\n  " + strings.Join(lines[max(0, len(lines)-limit):], "  ")
}

// step reports a part of an install, and goes on reporting while it lasts, so
// that a slow download doesn't look like a hang.
func (t *Toolchain) step(title string, work func() error) error {
	t.progress("  %s", title)
	done := make(chan error, 1)
	go func() { done <- work() }()
	start := time.Now()
	tick := time.NewTicker(10 * time.Second)
	defer tick.Stop()
	for {
		select {
		case err := <-done:
			if err != nil {
				return fmt.Errorf("%s: %w", title, err)
			}
			return nil
		case <-tick.C:
			t.progress("  %s (%s so far)", title, time.Since(start).Round(time.Second))
		}
	}
}
