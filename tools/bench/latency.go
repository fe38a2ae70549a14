package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"glovebox/client"
	"glovebox/internal/testkit/binarytest"
)

const (
	newInterpreter = "bubblewrap, new interpreter"
	unjailedForks  = "a fork server with no jail"
)

var (
	trivialSchedule = schedule{rounds: 50, ours: 4, theirs: 2, pause: 40 * time.Millisecond}
	pandasSchedule  = schedule{rounds: 10, ours: 10, theirs: 1, pause: 100 * time.Millisecond}
	chartSchedule   = schedule{rounds: 10, ours: 4, theirs: 1, pause: 300 * time.Millisecond}
)

var oneShots = []struct {
	name, file string
	schedule   schedule
}{
	{"Trivial Python", "trivial.py", trivialSchedule},
	{"pandas group-by, 10,000 rows", "group_by.py", pandasSchedule},
	{"pandas CSV, merge and pivot", "merge_pivot.py", pandasSchedule},
	{"Bar chart to a stored PNG", "bar_chart.py", chartSchedule},
	{"Scatter plot and histogram", "scatter_chart.py", chartSchedule},
	{"seaborn chart with SciPy", "seaborn_chart.py", chartSchedule},
	{"Trivial JavaScript", "trivial.js", schedule{rounds: 25, ours: 4, theirs: 1, pause: 250 * time.Millisecond}},
}

// oneShot returns a function that runs a request on server, and checks that it
// gave what the baseline gives.
func (b *bench) oneShot(server *binarytest.Server, request client.Request) func() {
	want, images := b.bubblewrap(request)(), 0
	if strings.Contains(request.Code, "plt.") {
		images = 1
	}
	return func() {
		if x := succeed(server.Run(b.ctx, request)); x.Stdout != want || len(x.Images) != images {
			check(fmt.Errorf("got %q and %d images, want %q and %d", x.Stdout, len(x.Images), want, images))
		}
	}
}

func (b *bench) againstBubblewrap(server *binarytest.Server, name, file string, s schedule) {
	baseline := b.bubblewrap(work(file))
	b.compare(name, newInterpreter, s, timed(b.oneShot(server, work(file))), timed(func() { baseline() }))
}

func (b *bench) latency() {
	comparisonHeader()
	for _, job := range oneShots {
		b.againstBubblewrap(b.server, job.name, job.file, job.schedule)
		if strings.HasSuffix(job.file, "_chart.py") {
			b.compare(job.name, "a warm process", schedule{rounds: 15, ours: 2, theirs: 2, pause: job.schedule.pause},
				timed(b.oneShot(b.server, work(job.file))), b.driver.trial("warm_chart", work(job.file).Code))
		}
	}
}

// cold is the cost of what pools and a running server usually spare.
func (b *bench) cold() {
	poolless := b.startServer("GLOVEBOX_POOL_SIZE=0")
	defer func() { check(poolless.Stop()) }()
	comparisonHeader()
	for _, job := range oneShots {
		if job.file != "merge_pivot.py" && job.file != "scatter_chart.py" {
			job.schedule.rounds /= 2
			b.againstBubblewrap(poolless, job.name+", empty pool", job.file, job.schedule)
		}
	}
	baseline := b.bubblewrap(work("trivial.py"))
	starts := schedule{rounds: 15, ours: 1, theirs: 1, pause: 100 * time.Millisecond}
	b.compare("`glovebox run`, trivial Python", newInterpreter, starts, timed(func() {
		command := exec.CommandContext(b.ctx, must(binarytest.Build()), "run", "work/trivial.py")
		command.Dir, command.Stderr = b.dir, os.Stderr
		must(command.Output())
	}), timed(func() { baseline() }))
	b.compare("`glovebox serve`, to its first result", newInterpreter, starts, func() float64 {
		var server *binarytest.Server
		defer func() { check(server.Stop()) }()
		return timed(func() {
			server = must(binarytest.Start(b.dir + "/data"))
			succeed(server.Run(b.ctx, work("trivial.py")))
		})()
	}, timed(func() { baseline() }))
}

func (b *bench) newSession(server *binarytest.Server) *client.Session {
	return must(server.NewSession(b.ctx, client.SessionOptions{}))
}

func (b *bench) sessions() {
	comparisonHeader()
	pandas, trivial := work("group_by.py"), work("trivial.py")
	b.compare("New session and first pandas result", "new ipykernel", schedule{rounds: 10, ours: 5, theirs: 1, pause: 150 * time.Millisecond},
		func() float64 {
			var session *client.Session
			defer func() { check(session.Close(b.ctx)) }()
			return timed(func() {
				session = b.newSession(b.server)
				succeed(session.Run(b.ctx, pandas))
			})()
		}, b.driver.trial("new_kernel", pandas.Code))
	b.compare("New E2B sandbox and first pandas result, by E2B's Python SDK", "new ipykernel", schedule{rounds: 10, ours: 5, theirs: 1, pause: 150 * time.Millisecond},
		b.driver.trial("new_e2b_sandbox", b.server.URL, pandas.Code), b.driver.trial("new_kernel", pandas.Code))

	session := b.newSession(b.server)
	b.compare("Call in a session", "ipykernel cell", schedule{rounds: 25, ours: 20, theirs: 20, pause: 2 * time.Millisecond},
		timed(func() { succeed(session.Run(b.ctx, trivial)) }), b.driver.trial("kernel_cell", trivial.Code))
	check(session.Close(b.ctx))
}

func (b *bench) frames() {
	const rows = 1_000_000
	comparisonHeader()
	b.compare("1,000,000 × 6 from the Python client into a session", "pickle in source",
		schedule{rounds: 10, ours: 2, theirs: 1, pause: 300 * time.Millisecond},
		b.driver.trial("frame_by_arrow", b.server.URL, rows), b.driver.trial("frame_by_pickle", rows))
}

func (b *bench) jsx() {
	babel, stop := b.startBabel()
	defer stop()
	body := must(json.Marshal(map[string]string{"code": work("report.jsx").Code}))
	compile := func(url string) trial {
		return timed(func() {
			reply := must(b.server.HTTP.Post(url+"/jsx", "application/json", bytes.NewReader(body))) //nolint:bodyclose // must hides the next line from the linter
			defer reply.Body.Close()
			if text := must(io.ReadAll(reply.Body)); reply.StatusCode != http.StatusOK || !bytes.Contains(text, []byte("React.createElement")) {
				check(fmt.Errorf("%s/jsx gave %s", url, text))
			}
		})
	}
	ours, theirs := compile(b.server.URL), compile(babel)
	for range 200 { // V8 needs these to reach its best
		ours()
		theirs()
	}
	comparisonHeader()
	b.compare("Compile a report", "Express and Babel", schedule{rounds: 25, ours: 20, theirs: 20, pause: 2 * time.Millisecond}, ours, theirs)
}
