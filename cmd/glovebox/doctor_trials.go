package main

import (
	"context"
	_ "embed" // for the probes
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"glovebox/internal/engine"
)

//go:embed doctor_probes.py
var probes string

// A trial tries one thing from inside a real sandbox, and says what it saw.
type trial struct {
	name string
	try  func(ctx context.Context) (string, error)
}

// lab aims only at a file and a port that it has made itself.
type lab struct {
	engine *engine.Engine
	dir    string
}

func (l lab) trials(haveNode bool) []trial {
	trials := []trial{
		{"jail", l.privileges},
		{"namespaces", l.namespaces},
		{"private root", l.privateRoot},
		{"network", l.network},
		{"strict policy", l.strict},
		{"time", l.timeLimit},
		{"memory", l.memoryLimit},
		{"charts", l.charts},
	}
	if haveNode {
		trials = append(trials, trial{"javascript", l.javascript})
	}
	return trials
}

// probe calls a function of doctor_probes.py, and expects the run to end with that status.
func (l lab) probe(ctx context.Context, job engine.Request, want engine.Status, name string, argument any) (*engine.Execution, error) {
	var err error
	if job.Arguments, err = json.Marshal(map[string]any{"probe": name, "argument": argument}); err != nil {
		return nil, err
	}
	job.Code = probes
	return l.run(ctx, job, want)
}

func (l lab) run(ctx context.Context, job engine.Request, want engine.Status) (*engine.Execution, error) {
	job.Transient = true
	run, err := l.engine.Run(ctx, localUser, job)
	switch {
	case err != nil || run.Status == want:
		return run, err
	case run.Error == nil:
		return nil, fmt.Errorf("the code ran to its end, and should have been stopped with the status %s", want)
	}
	return nil, fmt.Errorf("%s: %s", run.Error.Name, run.Error.Message)
}

func (l lab) privileges(ctx context.Context) (string, error) {
	_, err := l.probe(ctx, engine.Request{}, engine.StatusOK, "privileges", nil)
	return fmt.Sprintf("code runs as the host's user %d, with no capabilities, behind a seccomp filter", l.engine.Isolation().GuestUID), err
}

func (l lab) namespaces(ctx context.Context) (string, error) {
	names, ours := l.engine.Isolation().Namespaces, map[string]string{}
	for _, name := range names {
		var err error
		if ours[name], err = os.Readlink("/proc/self/ns/" + name); err != nil {
			return "", err
		}
	}
	_, err := l.probe(ctx, engine.Request{}, engine.StatusOK, "namespaces", ours)
	return "its own " + strings.Join(names, ", "), err
}

func (l lab) privateRoot(ctx context.Context) (string, error) {
	canary := filepath.Join(l.dir, "canary")
	if err := os.WriteFile(canary, nil, 0o600); err != nil {
		return "", err
	}
	_, err := l.probe(ctx, engine.Request{}, engine.StatusOK, "private_root", canary)
	return "the host's files are absent, and the runtime is read-only", err
}

func (l lab) network(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, err = l.probe(ctx, engine.Request{}, engine.StatusOK, "network", listener.Addr().String())
	return "a port on the host is out of reach", err
}

func (l lab) strict(ctx context.Context) (string, error) {
	_, err := l.probe(ctx, engine.Request{Sandbox: engine.Sandbox{Policy: engine.Strict}}, engine.StatusOK, "strict", nil)
	return "the kernel refuses files, processes and sockets", err
}

func (l lab) timeLimit(ctx context.Context) (string, error) {
	_, err := l.probe(ctx, engine.Request{Timeout: 100 * time.Millisecond}, engine.StatusTimeout, "sleep", 20)
	return "code is stopped at its limit", err
}

func (l lab) memoryLimit(ctx context.Context) (string, error) {
	const limitMB = 64
	job := engine.Request{Sandbox: engine.Sandbox{MemoryMB: min(limitMB, l.engine.Limits().MaxMemoryMB)}}
	_, err := l.probe(ctx, job, engine.StatusOutOfMemory, "hold_memory", 4*limitMB)
	return "code is stopped at its limit", err
}

func (l lab) charts(ctx context.Context) (string, error) {
	run, err := l.run(ctx, engine.Request{Code: `import pandas as pd; pd.Series({"春": 1}).plot.bar()`}, engine.StatusOK)
	if err == nil && (len(run.Images) != 1 || run.Stderr != "") {
		err = errors.New("a chart did not come out cleanly: " + run.Stderr)
	}
	return "pandas draws a chart with Chinese labels", err
}

func (l lab) javascript(ctx context.Context) (string, error) {
	_, err := l.run(ctx, engine.Request{Sandbox: engine.Sandbox{Language: engine.Node}, Code: `require("lodash").sum([1, 2])`}, engine.StatusOK)
	return "Node runs in a jail, and finds its packages", err
}
