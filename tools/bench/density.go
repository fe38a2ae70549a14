package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"glovebox/client"
	"glovebox/internal/testkit/binarytest"
)

func totalMemory(server *binarytest.Server) (bytes int64) {
	for _, p := range append(server.Descendants(), server.Process) {
		bytes += p.Memory("Pss")
	}
	return bytes
}

func (b *bench) density() {
	server := b.startServer()
	defer func() { check(server.Stop()) }()
	pandas, most := work("group_by.py"), b.scaled(1000)
	kernel := b.driver.ask("kernel_memory", pandas.Code)
	before := totalMemory(server)

	header("Idle sessions that have used pandas", "Time to open", "Added memory (PSS)", "Private memory of each", "Of an ipykernel", "Ratio")
	var sessions []*client.Session
	var took float64
	for _, count := range []int{most / 10, most} {
		took += timed(func() {
			for len(sessions) < count {
				session := b.newSession(server)
				succeed(session.Run(b.ctx, client.Request{Code: fmt.Sprintf("mine = %d\n%s", len(sessions), pandas.Code)}))
				sessions = append(sessions, session)
			}
		})()
		time.Sleep(time.Second)
		var private []int64
		for _, p := range server.Descendants() {
			if p.Role == binarytest.Guest && strings.HasSuffix(p.Command, "matplotlib\x00") {
				private = append(private, p.Memory("Private_Clean", "Private_Dirty"))
			}
		}
		slices.Sort(private) // the few that wait in pools don't move the median
		each := private[len(private)/2]
		row(fmt.Sprint(count), figure(took/1000)+" s", mb(totalMemory(server)-before), mb(each), mb(int64(kernel)), ratio(kernel, float64(each)))
	}
	for i, session := range sessions {
		if x := succeed(session.Run(b.ctx, client.Request{Code: "mine"})); string(x.Result) != fmt.Sprint(i) {
			check(fmt.Errorf("session %d answered %s", i, x.Result))
		}
	}
	fmt.Printf("\nAll %d then answered with their own variable.\n", len(sessions))
}

func (b *bench) idle() {
	server := b.startServer()
	defer func() { check(server.Stop()) }()
	time.Sleep(3 * time.Second)
	cpu := func() (used time.Duration) {
		for _, p := range append(server.Descendants(), server.Process) {
			used += p.CPU()
		}
		return used
	}
	period := time.Duration(b.scaled(10)) * time.Second
	before := cpu()
	time.Sleep(period)
	header("An idle server with its pools full", "CPU", "Memory of all its processes (PSS)")
	row("Python and Node", fmt.Sprintf("%.3f%% of a core", 100*float64(cpu()-before)/float64(period)), mb(totalMemory(server)))
}

func (b *bench) scaling() {
	header("Input", "Time", "Time for ten times as much", "Ratio", "Peak memory ratio")
	grow := func(name string, request func(factor int) client.Request) {
		peaks := map[int]float64{}
		once := func(factor int) trial {
			r := request(factor)
			return timed(func() { peaks[factor] = float64(succeed(b.server.Run(b.ctx, r)).Usage.PeakMemoryBytes) })
		}
		large, small := b.alternate(schedule{rounds: 10, ours: 1, theirs: 1, pause: 100 * time.Millisecond}, once(10), once(1))
		row(name, ms(small.median()), ms(large.median()), ratio(large.median(), small.median()), ratio(peaks[10], peaks[1]))
	}
	grow("100,000 numbers as an argument", func(factor int) client.Request {
		numbers := make([]int, 100_000*factor)
		for i := range numbers {
			numbers[i] = i
		}
		return client.Request{Code: "def main(numbers): return sum(numbers)", Arguments: map[string]any{"numbers": numbers}}
	})
	grow("10,000 lines of output", func(factor int) client.Request {
		return client.Request{Code: fmt.Sprintf("for n in range(%d): print('line number', n)", 10_000*factor)}
	})
	grow("A frame of 200,000 rows, saved and loaded", func(factor int) client.Request {
		return client.Request{Code: fmt.Sprintf(
			"import numpy as np, pandas as pd\nlen(load_dataframe(save_dataframe(pd.DataFrame(np.ones((%d, 3))), 'ones')))", 200_000*factor)}
	})
}
