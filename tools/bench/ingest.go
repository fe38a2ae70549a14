package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"time"

	"glovebox/client"
)

func (b *bench) importCSV() {
	const rows = 2_000_000
	path := b.dir + "/orders.csv"
	writeOrders(path, rows)
	ours := func() float64 {
		file := must(os.Open(path))
		defer file.Close()
		var frame client.Frame
		took := timed(func() { frame = must(b.server.ImportFile(b.ctx, "orders.csv", file, client.ImportOptions{})).Frames[0] })()
		if frame.Rows != rows {
			check(fmt.Errorf("the frame has %d rows", frame.Rows))
		}
		check(b.server.DeleteFrame(b.ctx, frame.ID))
		return took
	}
	theirs := timed(func() {
		python := exec.CommandContext(b.ctx, b.python.HostPath, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path)
		python.Env = b.pythonEnv()
		check(python.Run())
	})
	comparisonHeader()
	b.compare("Import and store a CSV of 2,000,000 × 8 over HTTP", "`pd.read_csv` in a new interpreter",
		schedule{rounds: 7, ours: 1, theirs: 1, pause: 300 * time.Millisecond}, ours, theirs)
}

func writeOrders(path string, rows int) {
	file := must(os.Create(path))
	out, r := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2)) //nolint:gosec // the same data in each run
	fmt.Fprintln(out, "id,day,region,customer,units,price,shipped,paid")
	for id := range rows {
		at := time.Unix(1_600_000_000+r.Int64N(100_000_000), 0).UTC()
		fmt.Fprintf(out, "%d,%s,%s,Customer %d,%d,%.2f,%s,%t\n", id, at.Format(time.DateOnly),
			[]string{"North", "South", "East", "West"}[r.IntN(4)], r.IntN(50_000), 1+r.IntN(500), r.Float64()*1000, at.Format(time.DateTime), r.IntN(2) == 0)
	}
	check(out.Flush())
	check(file.Close())
}
