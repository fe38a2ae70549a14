package main

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"glovebox/client"
	"glovebox/internal/jail/kernfs"
	"glovebox/internal/testkit/databasetest"
)

var ordersURL = flag.String("orders", "", "a PostgreSQL database in which the roles section keeps its table between runs")

// Each of 100 reps has rows all over the table.
const ordersSQL = `CREATE UNLOGGED TABLE orders AS SELECT
	n::bigint AS id, (n * 7919::bigint % 100)::int AS rep_id, (n * 31::bigint % 50000)::int AS customer_id,
	timestamptz '2023-01-01 00:00+00' + n * interval '6 seconds' AS placed_at, date '2023-01-03' + n / 14400 AS shipped_on,
	(ARRAY['paid', 'open', 'refunded'])[1 + n % 3] AS status, (ARRAY['US', 'DE', 'JP', 'BR', 'IN'])[1 + n % 5]::char(2) AS country,
	(n * 17::bigint % 5000)::int AS product_id, 1 + n % 9 AS quantity, (n * 104729::bigint % 100000 / 100.0)::numeric(12, 2) AS total,
	n % 7 = 0 AS gift, 'Order note ' || n AS note
	FROM generate_series(1, 10000000) n`

const rolesConfig = `datasources.shop.url = %q
roles.everyone.allow = ["shop.*"]
roles.rep = { allow = ["shop.*"], rows = [{ column = "shop.orders.rep_id", op = "=", variable = "rep" }] }`

func (b *bench) roles() {
	url := *ordersURL
	if url == "" {
		postgres := databasetest.Postgres()
		defer postgres.Stop()
		check(postgres.Start(b.ctx))
		url = postgres.URL(postgres.Admin, "postgres")
	}
	db := must(sql.Open("pgx", url))
	defer db.Close()
	directly := func(sql string) { must(db.ExecContext(b.ctx, sql)) }
	if _, missing := db.ExecContext(b.ctx, "SELECT FROM orders LIMIT 0"); missing != nil {
		directly(ordersSQL)
		directly("ALTER TABLE orders ADD PRIMARY KEY (id)")
		directly("VACUUM (FREEZE, ANALYZE) orders")
	}
	config := filepath.Join(b.dir, "roles.toml")
	check(os.WriteFile(config, fmt.Appendf(nil, rolesConfig, url), 0o600))
	server := b.startServer("GLOVEBOX_CONFIG=" + config)
	defer func() { check(server.Stop()) }()

	// No query has been asked before its first trial, and no copy covers it.
	compare := func(name string, rounds int, rows int64, query func(round int) (q client.Query, direct string)) {
		var theirs, first, again samples
		for round := range rounds {
			q, direct := query(round)
			ask := timed(func() {
				if frame := must(server.Query(b.ctx, "shop", q)); frame.Rows != rows {
					check(errors.New(name + ": the result has the wrong number of rows"))
				}
			})
			theirs = append(theirs, rested(timed(func() { directly(direct) })))
			first = append(first, rested(ask))
			again = append(again, rested(ask))
		}
		row(name, ms(theirs.median()), ms(first.median()), ratio(first.median(), theirs.median()), ms(again.median()), ratio(again.median(), theirs.median()))
	}
	const monthly = "SELECT date_trunc('month', placed_at), sum(total) FROM orders %s GROUP BY 1 ORDER BY 1"
	repsMonths := func(from int) func(int) (client.Query, string) {
		return func(round int) (client.Query, string) {
			return client.Query{SQL: fmt.Sprintf(monthly, ""), Role: "rep", Variables: map[string]any{"rep": from + round}},
				fmt.Sprintf(monthly, fmt.Sprint("WHERE rep_id = ", from+round))
		}
	}
	everyone := func(queries ...string) func(int) (client.Query, string) {
		return func(round int) (client.Query, string) {
			return client.Query{SQL: queries[round], Role: "everyone"}, queries[round]
		}
	}
	header("10 million rows", "Directly", "Under a role", "Ratio", "Asked again", "Ratio")
	compare("A rep's monthly total, of 1% of the rows", b.scaled(5), 23, repsMonths(0))
	compare("`limit 10`, of all the rows and columns", 1, 10, everyone("SELECT * FROM orders LIMIT 10"))
	compare("The same, by descending id", 1, 10, everyone("SELECT * FROM orders ORDER BY id DESC LIMIT 10"))
	compare("A total of one column, of all the rows", 1, 1, everyone("SELECT sum(total) FROM orders"))
	directly("CREATE INDEX by_rep ON orders (rep_id)")
	defer directly("DROP INDEX by_rep")
	compare("A rep's monthly total, with an index on the rule's column", b.scaled(5), 23, repsMonths(50))

	peak := kernfs.Number(kernfs.Field(must(kernfs.Read(fmt.Sprintf("/proc/%d/status", server.PID))), "VmHWM"))
	fmt.Printf("\nThe server's peak memory was %d MiB.\n", peak>>10)
}

// rested lets the last trial's tidying up end first.
func rested(once trial) float64 {
	time.Sleep(300 * time.Millisecond)
	return once()
}
