package main

import (
	"context"
	"fmt"
	"time"

	"glovebox/client"
)

// toolCalls measures a call of the caller's function. The slow one outlasts the time after which its sandbox is paused.
func (b *bench) toolCalls() {
	const python, node = "for n in range(%d): assert echo(n=n) == n", "for (let n = 0; n < %d; n++) if (await echo({n}) !== n) throw Error()"
	comparisonHeader()
	b.roundTrips("python", python, 2*time.Millisecond, 25)
	b.roundTrips("nodejs", node, 2*time.Millisecond, 25)
	b.roundTrips("python", python, 30*time.Millisecond, 10)
}

func (b *bench) roundTrips(language, loop string, pause time.Duration, rounds int) {
	const calls = 20
	session := must(b.server.NewSession(b.ctx, client.SessionOptions{Sandbox: client.Sandbox{Language: language}}))
	// A round trip lasts from one call's return in the client to the next call's arrival there.
	var trips samples
	var returned time.Time
	echo := client.NewTool("echo", func(_ context.Context, in struct{ N int }) (int, error) {
		if in.N > 0 {
			trips = append(trips, time.Since(returned).Seconds()*1000)
		}
		time.Sleep(pause)
		returned = time.Now()
		return in.N, nil
	})
	nextTrip := func() (took float64) {
		if len(trips) == 0 {
			succeed(session.Run(b.ctx, client.Request{Code: fmt.Sprintf(loop, calls+1), Tools: []client.Tool{echo}}))
		}
		took, trips = trips[0], trips[1:]
		return took
	}
	sessionCall := func() float64 {
		time.Sleep(pause)
		return timed(func() { succeed(session.Run(b.ctx, client.Request{Code: "1"})) })()
	}
	b.compare(fmt.Sprintf("Round trip of a %s tool, %s", pause, language), "a call in the same session",
		schedule{rounds: rounds, ours: calls, theirs: calls}, nextTrip, sessionCall)
	check(session.Close(b.ctx))
}

// amongWaitingRuns takes turns between two servers, of which one has the waiting runs.
func (b *bench) amongWaitingRuns() {
	crowded := b.startServer()
	defer func() { check(crowded.Stop()) }()
	before, runs := totalMemory(crowded), make([]*client.Background, b.scaled(500))
	calls := make([]client.ToolCall, len(runs))
	for i := range runs {
		runs[i] = must(crowded.Start(b.ctx, client.Request{Code: "ask() + 1", Tools: []client.Tool{{Name: "ask"}}}))
		calls[i] = must(runs[i].Poll(b.ctx, time.Minute)).Calls[0]
	}
	time.Sleep(2 * time.Second)
	each := (totalMemory(crowded) - before) / int64(len(runs))

	comparisonHeader()
	b.compare(fmt.Sprintf("Trivial Python, while %d runs wait for tools", len(runs)), "a server with none",
		schedule{rounds: 50, ours: 4, theirs: 4, pause: 40 * time.Millisecond},
		timed(b.oneShot(crowded, work("trivial.py"))), timed(b.oneShot(b.server, work("trivial.py"))))
	for i, run := range runs {
		x := must(run.Answer(b.ctx, []client.ToolResult{{ID: calls[i].ID, Value: i}}, time.Minute)).Execution
		if string(succeed(x, nil).Result) != fmt.Sprint(i+1) {
			check(fmt.Errorf("run %d gave %s", i, x.Result))
		}
	}
	fmt.Printf("\nEach waiting run added %s (PSS), and then gave its own result.\n", mb(each))
}
