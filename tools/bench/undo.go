package main

import (
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"glovebox/client"
)

// undo compares a session's checkpoints and sleep with dill's files in an ipykernel, on a million rows.
func (b *bench) undo() {
	comparisonHeader()
	fill, change, read := work("million_rows.py"), "df.iat[0, 3] += 1", "assert len(df) == 1_000_000"
	session := b.newSession(b.server)
	defer func() { check(session.Close(b.ctx)) }()
	run := func(code string) { succeed(session.Run(b.ctx, client.Request{Code: code})) }
	run(fill.Code)
	path := b.dir + "/session.dill"
	save, load := b.driver.trial("dill_save", fill.Code, path), b.driver.trial("dill_load", path)
	turns := schedule{rounds: 10, ours: 5, theirs: 1, pause: 50 * time.Millisecond}

	checkpoint := must(session.Checkpoint(b.ctx))
	afterCells := func(count int) trial {
		return func() float64 {
			for range count {
				run(change)
			}
			check(session.DeleteCheckpoint(b.ctx, checkpoint.ID))
			time.Sleep(turns.pause)
			return timed(func() { checkpoint = must(session.Checkpoint(b.ctx)) })()
		}
	}
	b.compare("Checkpoint before each cell", "dill saves, in ipykernel", turns, afterCells(1), save)
	b.compare("Checkpoint now and then", "dill saves, in ipykernel", turns, afterCells(2), save)
	b.compare("Rollback", "dill loads, in ipykernel", turns, func() float64 {
		run(change)
		time.Sleep(turns.pause)
		return timed(func() { check(session.Rollback(b.ctx, checkpoint.ID)) })()
	}, load)
	check(session.DeleteCheckpoint(b.ctx, checkpoint.ID))

	call := func(atomic bool) trial {
		once := timed(func() { succeed(session.Run(b.ctx, client.Request{Code: change, Atomic: atomic})) })
		return func() float64 {
			once()
			time.Sleep(turns.pause)
			return once()
		}
	}
	b.compare("What `atomic` adds to each call", "dill saves, in ipykernel", turns, func() float64 {
		run(change)
		plain := call(false)()
		return call(true)() - plain
	}, save)
	b.compare("Wake, and a first result", "new ipykernel, and dill loads", schedule{rounds: 10, ours: 2, theirs: 1}, func() float64 {
		check(session.Sleep(b.ctx))
		time.Sleep(200 * time.Millisecond)
		return timed(func() { run(read) })()
	}, b.driver.trial("dill_wake", path, read))
}

// sleepers measures what sessions that are asleep cost the server.
func (b *bench) sleepers() {
	server := b.startServer("GLOVEBOX_DATA_DIR=" + b.dir + "/sleepers")
	defer func() { check(server.Stop()) }()
	before := server.Memory("Rss")
	sessions := make([]*client.Session, b.scaled(10_000))
	var opening errgroup.Group
	opening.SetLimit(4)
	for i := range sessions {
		opening.Go(func() (err error) {
			defer catch(&err)
			sessions[i] = b.newSession(server)
			succeed(sessions[i].Run(b.ctx, client.Request{Code: fmt.Sprint("mine = ", i)}))
			return sessions[i].Sleep(b.ctx)
		})
	}
	check(opening.Wait())
	added := server.Memory("Rss") - before
	for i := 0; i < len(sessions); i += 100 {
		if x := succeed(sessions[i].Run(b.ctx, client.Request{Code: "mine"})); string(x.Result) != fmt.Sprint(i) {
			check(fmt.Errorf("session %d answered %s", i, x.Result))
		}
	}
	header("Sessions that ran a cell and slept", "Added to the server (RSS)", "Woken, each with its own variable")
	row(fmt.Sprint(len(sessions)), mb(added), fmt.Sprint(len(sessions)/100))
}
