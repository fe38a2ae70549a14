package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"glovebox/client"
)

var librarySchedule = schedule{rounds: 5, ours: 6, theirs: 1, pause: 200 * time.Millisecond}

// libraries measures those that are loaded on demand, once the server has seen the demand.
func (b *bench) libraries() {
	server := b.startServer() // of its own, so that no other section has these templates about
	defer func() { check(server.Stop()) }()
	comparisonHeader()
	compare := func(name string, ours func(), baseline func() string) {
		first := timed(ours)()
		time.Sleep(time.Second + 3*time.Duration(first)*time.Millisecond) // a template imports more than one run does
		b.compare(name, newInterpreter, librarySchedule, timed(ours), timed(func() { baseline() }))
	}
	for _, job := range [][2]string{
		{"scikit-learn, a small fit", "sklearn_fit.py"},
		{"statsmodels, least squares", "statsmodels_fit.py"},
		{"DuckDB, a group-by", "duckdb_query.py"},
		{"Polars, a group-by", "polars_group_by.py"},
	} {
		compare(job[0], b.oneShot(server, work(job[1])), b.bubblewrap(work(job[1])))
	}

	const sql = "SELECT shop, sum(amount) AS amount FROM df_sales GROUP BY shop"
	var table strings.Builder
	table.WriteString("shop,amount\n")
	for n := range 10_000 {
		fmt.Fprintf(&table, "%d,%d\n", n%50, n)
	}
	sales := must(server.ImportFile(b.ctx, "sales.csv", strings.NewReader(table.String()), client.ImportOptions{})).Frames[0]
	arrow, file := must(server.OpenFrame(b.ctx, sales.ID, client.Arrow)), must(os.Create(b.dir+"/sales.arrow"))
	must(file.ReadFrom(arrow))
	check(arrow.Close())
	check(file.Close())
	where := client.ModelToolOptions{Frames: map[string]string{"df_sales": sales.ID}}
	compare("SQL over a frame, to a stored frame", func() {
		reply := must(server.CallModelTool(b.ctx, "execute_sql", fmt.Sprintf(`{"sql": %q}`, sql), where))
		if len(reply.Frames) != 1 || reply.Frames[0].Rows != 50 {
			check(fmt.Errorf("the query gave %s", reply.Text))
		}
		where = client.ModelToolOptions{Workspace: reply.Workspace}
	}, b.bubblewrap(client.Request{Code: fmt.Sprintf(`import duckdb, pyarrow.feather as feather
df_sales = feather.read_table(%q)
feather.write_feather(duckdb.sql(%q).to_arrow_table(), "/tmp/totals.arrow")`, file.Name(), sql)}))
}

// peers are what can beat Glovebox: a fork with no jail, and an interpreter that needs none.
func (b *bench) peers() {
	comparisonHeader()
	for _, job := range oneShots[:2] {
		once, stop := b.forkServers(work(job.file), 1)
		s := schedule{rounds: 15, ours: 2, theirs: 2, pause: job.schedule.pause}
		b.compare(job.name, unjailedForks, s, timed(b.oneShot(b.server, work(job.file))), timed(once))
		stop()
	}
	for _, job := range [][2]string{{"Trivial Python", "trivial.py"}, {"A loop in pure Python", "primes.py"}} {
		request := work(job[1])
		b.compare(job[0], "Monty", schedule{rounds: 15, ours: 2, theirs: 2, pause: 40 * time.Millisecond},
			timed(b.oneShot(b.server, request)), b.driver.trial("monty_run", request.Code, b.bubblewrap(request)()))
	}
}
