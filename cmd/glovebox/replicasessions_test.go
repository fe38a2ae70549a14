package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"glovebox/client"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/servertest"
)

// A counter is a session that counts its calls, in a variable and in a file. If two
// replicas had it at once, or one woke an old snapshot, it would count wrongly.
type counter struct {
	session *client.Session
	want    int
	// unsure is how many calls since the last reply may or may not have happened.
	unsure int
}

const countCall = "n += 1\nwith open('calls', 'a') as f: f.write('x')\nassert os.path.getsize('calls') == n\nn"

// call allows for a crash only after one, and only if the reply owns up to it.
func (c *counter) call(ctx context.Context, crashed *atomic.Bool) error {
	x, err := c.session.Run(ctx, client.Request{Code: countCall})
	if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Status == http.StatusBadGateway && crashed.Load() {
		c.unsure++
		return nil
	} else if err != nil {
		return err
	}
	got, _ := strconv.Atoi(string(x.Result))
	told := crashed.Load() && x.Restarted && strings.Contains(strings.Join(x.Warnings, ""), "stopped without saving")
	if x.Error != nil || got > c.want+1+c.unsure || !told && (got <= c.want || x.Restarted) {
		return fmt.Errorf("after %d calls it gave %d: %+v", c.want, got, x)
	}
	c.want, c.unsure = got, 0
	return nil
}

func TestReplicasKeepTheirSessions(t *testing.T) {
	t.Parallel()
	const sessions, clients = 100, 4
	f := startFleet(t)
	box := client.New(client.Options{URL: f.URL, APIKey: fleetKey})
	counters := make([]*counter, sessions)
	for i := range counters {
		counters[i] = &counter{session: testkit.Must(box.NewSession(t.Context(), client.SessionOptions{}))}
		testkit.Must(counters[i].session.Run(t.Context(), client.Request{Code: "import os; n = 0"}))
	}

	var stopping, crashed atomic.Bool
	var rounds [clients]atomic.Int64
	var load sync.WaitGroup
	defer load.Wait()
	defer stopping.Store(true)
	for k := range clients {
		load.Go(func() {
			for ; !stopping.Load(); rounds[k].Add(1) {
				for i := k; i < sessions; i += clients {
					if err := counters[i].call(t.Context(), &crashed); err != nil {
						t.Errorf("session %d: %v", i, err)
						return
					}
				}
			}
		})
	}
	awaitWholeRound := func() {
		var before [clients]int64
		for k := range rounds {
			before[k] = rounds[k].Load()
		}
		for k := range rounds {
			servertest.Eventually(t, "every session has been called", func() bool { return rounds[k].Load() > before[k]+1 || t.Failed() })
		}
	}

	for _, name := range []string{"a", "b", "c"} {
		if err := f.replicas[name].stop(syscall.SIGTERM); err != nil {
			t.Errorf("%s ended with %v", name, err)
		}
		f.start(t, name)
	}
	awaitWholeRound()
	crashed.Store(true)
	_ = f.replicas["a"].stop(syscall.SIGKILL)
	awaitWholeRound()
	if listed := testkit.Must(box.Sessions(t.Context())); len(listed) != sessions {
		t.Errorf("%d sessions are left", len(listed))
	}
}
