package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"glovebox/client"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/toolchain"
)

// pythonEnv gives baselines the single-threaded BLAS and the ready font cache that sandboxes have.
func (b *bench) pythonEnv() []string {
	return []string{"PATH=/usr/bin:/bin", "HOME=" + b.dir, "MPLCONFIGDIR=" + b.dir, "MPLBACKEND=agg", "OPENBLAS_NUM_THREADS=1", "LANG=C.UTF-8"}
}

// bubblewrap returns a function that runs a request in a new interpreter in new namespaces.
func (b *bench) bubblewrap(request client.Request) func() (stdout string) {
	program := []string{b.python.HostPath, "-c", request.Code}
	if request.Language == "nodejs" {
		program = []string{b.node.HostPath, "-e", request.Code}
	}
	if strings.Contains(request.Code, "plt.") {
		program[2] += "plt.savefig('/tmp/chart.png')"
	}
	bwrap := must(devtool.Find(b.ctx, "bwrap"))
	args := append([]string{
		"--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
		"--tmpfs", "/tmp", "--bind", b.dir, b.dir,
	}, program...)
	env := b.pythonEnv()
	if strings.Contains(request.Code, "polars") { // which is installed on demand
		inJail := must(b.tools.Require(b.ctx, toolchain.PyPI, "polars"))[0]
		env = append(env, "PYTHONPATH="+strings.Replace(inJail, toolchain.PackagesDir, b.tools.CacheDir()+"/packages", 1))
	}
	return func() string {
		command := exec.CommandContext(b.ctx, bwrap, args...)
		command.Env, command.Stderr = env, os.Stderr
		return string(must(command.Output()))
	}
}

// forkServers starts some of baselines/forkserver.py, and returns a function that runs the request in a free one.
func (b *bench) forkServers(request client.Request, count int) (once, stop func()) {
	type server struct {
		command  *exec.Cmd
		requests io.WriteCloser
		answers  *bufio.Reader
	}
	free, want := make(chan server, count), b.bubblewrap(request)()
	for range count {
		command := exec.CommandContext(b.ctx, b.python.HostPath, b.dir+"/baselines/forkserver.py", request.Code)
		command.Env, command.Stderr = b.pythonEnv(), os.Stderr
		free <- server{command, must(command.StdinPipe()), bufio.NewReader(must(command.StdoutPipe()))}
		check(command.Start())
	}
	once = func() {
		s := <-free
		defer func() { free <- s }()
		must(s.requests.Write([]byte{'\n'}))
		if got := must(s.answers.ReadString('\n')); got != want {
			check(fmt.Errorf("the fork server gave %q, want %q", got, want))
		}
	}
	for range count {
		once()
	}
	return once, func() {
		for range count {
			s := <-free
			check(errors.Join(s.requests.Close(), s.command.Wait()))
		}
	}
}

// driver is baselines/driver.py.
type driver struct {
	command  *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

func (b *bench) startDriver() *driver {
	python := must(devtool.Venv(b.ctx, "bench-python", string(must(files.ReadFile("baselines/pins/python.lock"))), "pandas"))
	// Without bytecode, a kernel would spend most of its start compiling itself.
	_ = exec.CommandContext(b.ctx, python, "-m", "compileall", "-qq", filepath.Dir(python)+"/../lib").Run() // a few files aren't Python 3
	d := &driver{command: exec.CommandContext(b.ctx, python, b.dir+"/baselines/driver.py")}
	d.command.Env = append(b.pythonEnv(), "PYTHONPATH="+must(filepath.Abs("sdk/python/src")), "PYTHONDONTWRITEBYTECODE=1")
	d.command.Stderr = os.Stderr
	d.requests, d.answers = must(d.command.StdinPipe()), bufio.NewReader(must(d.command.StdoutPipe()))
	check(d.command.Start())
	return d
}

func (d *driver) ask(call ...any) (answer float64) {
	check(json.NewEncoder(d.requests).Encode(call))
	must(fmt.Fscanln(d.answers, &answer))
	return answer
}

// trial is for a function of the driver that returns seconds.
func (d *driver) trial(call ...any) trial { return func() float64 { return d.ask(call...) * 1000 } }

func (d *driver) stop() {
	d.requests.Close()
	_ = d.command.Wait() // it has printed its own errors
}

// startBabel returns the URL of baselines/babel.cjs.
func (b *bench) startBabel() (url string, stop func()) {
	modules := must(b.tools.NPM(b.ctx, "bench-babel",
		must(files.ReadFile("baselines/pins/package.json")), must(files.ReadFile("baselines/pins/package-lock.json"))))
	command := exec.CommandContext(b.ctx, b.node.HostPath, b.dir+"/baselines/babel.cjs")
	command.Env, command.Stderr = []string{"NODE_ENV=production", "NODE_PATH=" + modules + "/node_modules"}, os.Stderr
	output := must(command.StdoutPipe())
	check(command.Start())
	var port int
	must(fmt.Fscanln(output, &port))
	return fmt.Sprint("http://127.0.0.1:", port), func() {
		_ = command.Process.Kill() // it may have ended
		_ = command.Wait()
	}
}
