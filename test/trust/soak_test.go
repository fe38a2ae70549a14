//go:build soak

package trust

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"glovebox/client"
	"glovebox/internal/testkit/binarytest"
)

var soakRuns = flag.Int("runs", 200_000, "how many runs the soak makes")

const (
	soakClients = 32
	soakRounds  = 5
)

// soakWork is one kind of run. Friendly code returns n + 1, which no other run does.
type soakWork struct {
	weight  int
	request client.Request
	status  client.Status
	session bool
	// around, if set, makes the run a part of something larger.
	around func(soakClient, int64, func() error) error
}

type soakClient struct {
	ctx     context.Context
	tenant  *client.Client
	session *client.Session
}

func afterSleep(c soakClient, n int64, run func() error) error {
	_, err := c.session.Run(c.ctx, client.Request{Code: fmt.Sprint("kept = ", n)})
	return errors.Join(err, c.session.Sleep(c.ctx), run())
}

func afterRollback(c soakClient, n int64, run func() error) error {
	_, keepErr := c.session.Run(c.ctx, client.Request{Code: fmt.Sprint("kept = ", n)})
	checkpoint, err := c.session.Checkpoint(c.ctx)
	if err != nil {
		return err
	}
	_, changeErr := c.session.Run(c.ctx, client.Request{Code: "kept = 0"})
	return errors.Join(keepErr, changeErr, c.session.Rollback(c.ctx, checkpoint.ID), run(), c.session.DeleteCheckpoint(c.ctx, checkpoint.ID))
}

func withReport(c soakClient, n int64, run func() error) error {
	x, err := c.tenant.Run(c.ctx, client.Request{Code: fmt.Sprintf("import pandas as pd\nsave_dataframe(pd.DataFrame({'n': [%d]}), 'n')", n)})
	var frame string
	if err != nil {
		return err
	} else if err := x.Decode(&frame); err != nil {
		return err
	}
	report, err := c.tenant.CreateReport(c.ctx, client.ReportRequest{Code: fmt.Sprintf("export default () => <h1>Run {load_dataframe(%q)[0].n}</h1>", frame)})
	if err != nil {
		return err
	}
	return errors.Join(run(), c.tenant.DeleteReport(c.ctx, report.ID))
}

func soakMix(t *testing.T) (mix []soakWork) {
	python := func(code string) client.Request { return client.Request{Code: code} }
	hog := func(function string) client.Request {
		return client.Request{Sandbox: client.Sandbox{MemoryMB: 32}, Code: source(t, "hogs.py") + "\n" + function + "()"}
	}
	briefly := func(r client.Request) client.Request {
		r.Timeout, r.MemoryMB = 50*time.Millisecond, 0
		return r
	}
	shell := func(code string) client.Request {
		return client.Request{Sandbox: client.Sandbox{Language: "bash"}, Code: code}
	}
	addOne := client.NewTool("add_one", func(_ context.Context, in struct{ N int64 }) (int64, error) { return in.N + 1, nil })
	for _, work := range []soakWork{
		{weight: 10, request: python("kept + 1"), status: "ok", session: true, around: afterRollback},
		{weight: 5, request: python("kept + 1"), status: "ok", session: true, around: afterSleep},
		{weight: 1, request: python("n + 1"), status: "ok", around: withReport},
		{weight: 20, request: client.Request{Code: "add_one(n=n)", Tools: []client.Tool{addOne}}, status: "ok"},
		{weight: 20, request: shell("echo $((n + 1))"), status: "ok"},
		{weight: 4, request: shell(`python3 -c "import pandas; print(pandas.Series([$n, 1]).sum())"`), status: "ok"},
		{weight: 560, request: python("n + 1"), status: "ok"},
		{weight: 150, request: python("total = n + 1\ntotal"), status: "ok", session: true},
		{weight: 60, request: client.Request{Sandbox: client.Sandbox{Policy: "strict"}, Code: "n + 1"}, status: "ok"},
		{weight: 50, request: python("with open('out.txt', 'w') as f: f.write(str(n))\nn + 1"), status: "ok"},
		{weight: 50, request: python("import pandas as pd\npd.DataFrame({'k': [0, 0], 'v': [n, 1]}).groupby('k').v.sum()[0]"), status: "ok"},
		{weight: 15, request: client.Request{Sandbox: client.Sandbox{Language: "nodejs"}, Code: "n + 1"}, status: "ok"},
		{weight: 3, request: python("import matplotlib.pyplot as plt\nplt.bar(['a'], [n])\nn + 1"), status: "ok"},
		{weight: 2, request: python("import pandas as pd\nload_dataframe(save_dataframe(pd.DataFrame({'v': [n]}), 'n')).v[0] + 1"), status: "ok"},
		// One in twenty is hostile.
		{weight: 6, request: briefly(python("while True: pass")), status: "timeout"},
		{weight: 6, request: briefly(python("while True: print('x' * 999)")), status: "timeout"},
		{weight: 4, request: briefly(hog("deaf")), status: "timeout"},
		{weight: 2, request: briefly(hog("fork_loop")), status: "timeout"},
		{weight: 6, request: hog("memory"), status: "out_of_memory"},
		{weight: 2, request: python("import os\nos.posix_fallocate(os.open('/tmp/f', os.O_CREAT | os.O_WRONLY), 0, 300 << 20)"), status: "error"},
		{weight: 10, request: python("import os, time; os.write(3, b'\\xfe' * 64); time.sleep(60)"), status: "crashed"},
		{weight: 10, request: python("import ctypes; ctypes.string_at(0)"), status: "crashed"},
		{weight: 4, request: python("import os; os.abort()"), status: "crashed", session: true},
	} {
		for range work.weight {
			mix = append(mix, work)
		}
	}
	return mix
}

type footprint struct{ memoryMB, descriptors, mounts, cgroups, processes int }

// atRest waits for the pools to shrink back, and measures the server and its warden.
func atRest(server *binarytest.Server) (f footprint) {
	time.Sleep(35 * time.Second)
	processes := server.Descendants()
	for _, p := range append(processes, server.Process) {
		f.memoryMB += int(p.Memory("Pss_Anon") >> 10)
		if p.Role != binarytest.Guest {
			f.descriptors += p.Descriptors()
			f.mounts += p.Mounts()
		}
	}
	f.memoryMB >>= 10
	f.cgroups, f.processes = binarytest.Cgroups(binarytest.CgroupTrees(processes)), len(processes)
	return f
}

func TestSoak(t *testing.T) {
	server, mix := startServer(t, t.TempDir()), soakMix(t)
	var serial, wrong atomic.Int64
	var first footprint
	for round := 1; round <= soakRounds; round++ {
		began, goal := time.Now(), int64(*soakRuns*round/soakRounds)
		var clients sync.WaitGroup
		for i := range soakClients {
			clients.Go(func() {
				tenant := server.ForTenant(fmt.Sprint("tenant-", i%4))
				session, err := tenant.NewSession(t.Context(), client.SessionOptions{})
				if err != nil {
					t.Error(err)
					return
				}
				defer session.Close(t.Context())
				for n := serial.Add(1); n <= goal && wrong.Load() < 20; n = serial.Add(1) {
					work := mix[rand.N(len(mix))]
					run := func() error { return soakOnce(t, tenant, session, work, n) }
					if work.around != nil {
						err = work.around(soakClient{t.Context(), tenant, session}, n, run)
					} else {
						err = run()
					}
					if err != nil {
						wrong.Add(1)
						t.Error(err)
					}
				}
			})
		}
		clients.Wait()
		serial.Store(goal)
		took := time.Since(began)
		server.HTTP.CloseIdleConnections()
		now := atRest(server)
		t.Logf("%d runs, %d wrong, this round in %.0f s; at rest: %+v", goal, wrong.Load(), took.Seconds(), now)
		if round == 1 {
			first = now
		}
		if now.memoryMB > first.memoryMB*5/4 || now.descriptors > first.descriptors+8 ||
			now.mounts > first.mounts || now.cgroups > first.cgroups || now.processes > first.processes {
			t.Errorf("the server has grown from %+v", first)
		}
	}
	processes := server.Descendants()
	if err := server.Stop(); err != nil {
		t.Error(err)
	}
	nothingIsLeft(t, processes)
}

func soakOnce(t *testing.T, tenant *client.Client, session *client.Session, work soakWork, n int64) error {
	run := tenant.Run
	if work.session {
		run = session.Run
	}
	work.request.Variables = map[string]any{"n": n}
	x, err := run(t.Context(), work.request)
	if err != nil {
		return err
	}
	if work.request.Language == "bash" {
		x.Result = []byte(strings.TrimSpace(x.Stdout))
	}
	lastLine := work.request.Code[strings.LastIndexByte(work.request.Code, '\n')+1:]
	if x.Status != work.status || x.Status == client.StatusOK && string(x.Result) != fmt.Sprint(n+1) {
		return fmt.Errorf("%.80q (%s) with n = %d gave %s %s, using %+v: %w", work.request.Code, work.request.Language, n, x.Status, x.Result, x.Usage, x.Err())
	}
	if want := strings.Count(work.request.Code, "out.txt") + strings.Count(work.request.Code, "plt.bar"); len(x.Files)+len(x.Images) != want {
		return fmt.Errorf("%q gave %d files and %d images", lastLine, len(x.Files), len(x.Images))
	}
	for _, file := range x.Files {
		body, err := tenant.Download(t.Context(), file.URL)
		if err != nil {
			return err
		}
		content, err := io.ReadAll(body)
		if body.Close(); !bytes.Equal(content, fmt.Append(nil, n)) {
			return errors.Join(err, fmt.Errorf("run %d got the file %q", n, content))
		}
	}
	return nil
}
