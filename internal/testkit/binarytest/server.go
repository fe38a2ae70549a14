// Package binarytest runs the real binary as a server, and looks at its
// processes from outside. It serves fault tests, the soak and the benchmarks.
package binarytest

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	"glovebox/client"
)

var buildDir string

// Build returns the path of the binary, built once: as it is released, or with
// the race detector if the caller has it.
var Build = sync.OnceValues(func() (path string, err error) {
	if buildDir, err = os.MkdirTemp("", "glovebox-binary-"); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-o", buildDir, "glovebox/cmd/glovebox")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build.Args, build.Env = slices.Insert(build.Args, 2, "-race"), nil
	}
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return filepath.Join(buildDir, "glovebox"), nil
})

// Remove deletes what Build made.
func Remove() {
	if buildDir != "" {
		os.RemoveAll(buildDir)
	}
}

// Server is `glovebox serve` on a port of the loopback interface.
type Server struct {
	*client.Client
	Process
	URL  string
	HTTP *http.Client

	command *exec.Cmd
	log     bytes.Buffer
	ended   chan struct{}
}

// Start starts a server on dataDir, with env added to its environment, and waits until it listens.
func Start(dataDir string, env ...string) (*Server, error) {
	binary, err := Build()
	if err != nil {
		return nil, err
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	s := &Server{
		URL: "http://" + address, HTTP: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}},
		command: exec.Command(binary, "serve", "--listen", address), ended: make(chan struct{}),
	}
	s.Client = client.New(client.Options{URL: s.URL, HTTPClient: s.HTTP})
	s.command.Env = append(append(os.Environ(), "GLOVEBOX_DATA_DIR="+dataDir, "GLOVEBOX_API_KEY=", "GORACE=atexit_sleep_ms=0"), env...)
	s.command.Stderr = &s.log
	if err := s.command.Start(); err != nil {
		return nil, err
	}
	s.PID = s.command.Process.Pid
	s.started = s.stat(startField)
	go func() {
		defer close(s.ended)
		_ = s.command.Wait() // Stop reports it
	}()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && s.Alive(); time.Sleep(2 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			return s, conn.Close()
		}
	}
	return nil, errors.Join(errors.New("the server did not start"), s.Stop())
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Descendants returns the server's warden, templates and guests.
func (s *Server) Descendants() []Process { return Descendants(s.PID) }

// Stop shuts the server down, and reports it if that was not clean.
func (s *Server) Stop() error {
	s.HTTP.CloseIdleConnections()
	_ = s.command.Process.Signal(syscall.SIGTERM) // it may have ended already
	select {
	case <-s.ended:
	case <-time.After(time.Minute):
		s.Kill()
		<-s.ended
	}
	if state := s.command.ProcessState; !state.Success() {
		log := s.log.Bytes()
		return fmt.Errorf("the server ended with %s:\n%s", state, log[max(0, len(log)-4000):])
	}
	return nil
}
