package main

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"glovebox/client"
	"glovebox/internal/engine"
)

// flatOut returns how many runs the clients made, and how long they took.
func flatOut(clients int, period time.Duration, once func()) (runs int64, took time.Duration) {
	var count atomic.Int64
	var group errgroup.Group
	start := time.Now()
	for range clients {
		group.Go(func() (err error) {
			defer catch(&err)
			for time.Since(start) < period {
				once()
				count.Add(1)
			}
			return nil
		})
	}
	check(group.Wait())
	return count.Load(), time.Since(start)
}

func (b *bench) throughput() {
	const turns = 3
	period, cores := time.Duration(b.scaled(5))*time.Second, runtime.NumCPU()
	type side struct {
		clients    int
		once       func()
		runs, took float64
	}
	header("8 clients flat out", "Glovebox", "bubblewrap on every core", "Ratio", "Fork servers with no jail", "Ratio")
	for _, job := range []struct{ name, file string }{
		{"Trivial Python", "trivial.py"},
		{"pandas, a sum of three numbers", "tiny_frame.py"},
		{"pandas group-by, 10,000 rows", "group_by.py"},
		{"Trivial JavaScript", "trivial.js"},
	} {
		request := work(job.file)
		baseline := b.bubblewrap(request)
		sides := []*side{{clients: 8, once: b.oneShot(b.server, request)}, {clients: cores, once: func() { baseline() }}}
		if request.Language == "" { // Node can't fork
			once, stop := b.forkServers(request, cores)
			defer stop()
			sides = append(sides, &side{clients: cores, once: once})
		}
		for range turns {
			for _, s := range sides {
				runs, took := flatOut(s.clients, period, s.once)
				s.runs, s.took = s.runs+float64(runs), s.took+took.Seconds()
				time.Sleep(time.Second)
			}
		}
		ours := sides[0].runs / sides[0].took
		cells := []string{job.name, figure(ours) + " runs/s"}
		for _, s := range sides[1:] {
			cells = append(cells, figure(s.runs/s.took)+" runs/s", ratio(ours, s.runs/s.took))
		}
		row(append(cells, "", "")[:6]...)
	}
}

func (b *bench) neighbour() {
	once := timed(b.oneShot(b.server, work("trivial.py")))
	measure := func(name string) {
		var times samples
		for range b.scaled(500) {
			time.Sleep(20 * time.Millisecond)
			times = append(times, once())
		}
		row(name, ms(times.median()), ms(times.quantile(0.99)))
	}
	header("Trivial Python", "Median", "p99")
	measure("alone")

	ctx, stop := context.WithTimeout(b.ctx, 2*time.Minute)
	var hogs errgroup.Group
	for range engine.DefaultLimits().TenantConcurrency + 4 {
		hogs.Go(func() error {
			for ctx.Err() == nil {
				if _, err := b.server.ForTenant("noisy").Run(ctx, client.Request{Code: "while True: pass", Timeout: 5 * time.Second}); err != nil && ctx.Err() == nil {
					return err
				}
			}
			return nil
		})
	}
	defer func() { stop(); check(hogs.Wait()) }()
	time.Sleep(time.Second)
	measure("while another tenant fills its quota with endless loops")
}
