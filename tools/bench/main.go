// Command bench measures Glovebox against baselines that do the same work with
// the same Python and Node, in turns, in one run. It prints Markdown tables.
//
//	go run ./tools/bench [-only REGEXP] [-quick]
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"time"

	"glovebox/client"
	"glovebox/internal/jail/kernfs"
	"glovebox/internal/testkit/binarytest"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/toolchain"
)

//go:embed work baselines
var files embed.FS

// bench is what all sections share.
type bench struct {
	ctx          context.Context
	quick        bool
	dir          string
	tools        *toolchain.Toolchain
	python, node toolchain.Runtime
	server       *binarytest.Server
	driver       *driver
}

var sections = []struct {
	name string
	run  func(*bench)
}{
	{"latency", (*bench).latency},
	{"libraries", (*bench).libraries},
	{"peers", (*bench).peers},
	{"sessions", (*bench).sessions},
	{"shell", (*bench).shell},
	{"tools", (*bench).toolCalls},
	{"waiting", (*bench).amongWaitingRuns},
	{"undo", (*bench).undo},
	{"frames", (*bench).frames},
	{"import", (*bench).importCSV},
	{"jsx", (*bench).jsx},
	{"roles", (*bench).roles},
	{"throughput", (*bench).throughput},
	{"neighbour", (*bench).neighbour},
	{"scaling", (*bench).scaling},
	{"density", (*bench).density},
	{"sleepers", (*bench).sleepers},
	{"idle", (*bench).idle},
	{"cold", (*bench).cold},
}

func main() {
	only := flag.String("only", "", "run the sections whose names match")
	quick := flag.Bool("quick", false, "take a fifth of the samples")
	flag.Parse()
	if err := run(*only, *quick); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// failure carries an error up from must. A measurement that went wrong has no figure to give.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// catch, deferred, turns a failure into its function's error.
func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case failure:
		*err = errors.Join(caught.error, *err)
	default:
		panic(caught)
	}
}

func run(only string, quick bool) (err error) {
	defer catch(&err)
	chosen := must(regexp.Compile(only))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b := &bench{ctx: ctx, quick: quick, tools: devtool.Toolchain(), dir: must(os.MkdirTemp("", "glovebox-bench-"))}
	defer os.RemoveAll(b.dir)
	defer binarytest.Remove()
	check(os.CopyFS(b.dir, files))
	b.python, b.node = must(b.tools.Python(ctx)), must(b.tools.Node(ctx))
	b.driver = b.startDriver()
	defer b.driver.stop()
	b.server = b.startServer()
	defer func() { err = errors.Join(err, b.server.Stop()) }()

	cpu, kernel := must(kernfs.Read("/proc/cpuinfo")), must(kernfs.Read("/proc/sys/kernel/osrelease"))
	model := regexp.MustCompile(`model name\s*: (.*)|$`).FindStringSubmatch(cpu)[1]
	fmt.Printf("%d cores of %s, Python %s, Node %s, Linux %s", runtime.NumCPU(), model, b.python.Version, b.node.Version, kernel)
	for _, section := range sections {
		if chosen.MatchString(section.name) {
			fmt.Printf("\n### %s\n\n", section.name)
			section.run(b)
		}
	}
	return nil
}

// startServer returns a server with every runtime started.
func (b *bench) startServer(env ...string) *binarytest.Server {
	server := must(binarytest.Start(b.dir+"/data", env...))
	for _, name := range []string{"trivial.py", "group_by.py", "bar_chart.py", "trivial.js"} {
		if _, err := server.Run(b.ctx, work(name)); err != nil {
			check(errors.Join(err, server.Stop()))
		}
	}
	time.Sleep(2 * time.Second)
	return server
}

// scaled is a count of samples, or a fifth of it in a quick run.
func (b *bench) scaled(count int) int {
	if b.quick {
		return max(count/5, 2)
	}
	return count
}

func work(name string) client.Request {
	request := client.Request{Code: string(must(files.ReadFile("work/" + name)))}
	if name == "trivial.js" {
		request.Language = "nodejs"
	}
	return request
}

func succeed(x *client.Execution, err error) *client.Execution {
	check(err)
	check(x.Err())
	return x
}
