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
	period := time.Duration(b.scaled(10)) * time.Second
	header("8 clients flat out", "bubblewrap on every core", "Glovebox", "Ratio")
	for _, job := range oneShots[:2] {
		baseline := b.bubblewrap(work(job.file))
		sides := []struct {
			clients    int
			once       func()
			runs, took float64
		}{{clients: runtime.NumCPU(), once: func() { baseline() }}, {clients: 8, once: b.oneShot(b.server, work(job.file))}}
		for range turns {
			for i, side := range sides {
				runs, took := flatOut(side.clients, period, side.once)
				sides[i].runs += float64(runs)
				sides[i].took += took.Seconds()
				time.Sleep(time.Second)
			}
		}
		theirs, ours := sides[0].runs/sides[0].took, sides[1].runs/sides[1].took
		row(job.name, figure(theirs)+" runs/s", figure(ours)+" runs/s", ratio(ours, theirs))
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
