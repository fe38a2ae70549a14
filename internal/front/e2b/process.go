package e2b

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"glovebox/internal/budget"
	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

const (
	// maxListedArgument is how much of each argument a list of processes has.
	maxListedArgument = 16 << 10
	maxTagBytes       = 1 << 10
	// inputPatience is how long input waits to be read, since it holds memory that other requests need.
	inputPatience = time.Minute
)

type processConfig struct {
	Cmd  string            `json:"cmd"`
	Args []string          `json:"args"`
	Envs map[string]string `json:"envs"`
	Cwd  string            `json:"cwd,omitempty"`
}

// processNote is what a command remembers of its request.
type processNote struct {
	config processConfig
	tag    string
}

// script returns what bash is to run. The SDKs ask for bash themselves.
func (c processConfig) script() string {
	if n := len(c.Args); c.Cmd == "/bin/bash" && n == 3 && slices.Equal(c.Args[:n-1], []string{"-l", "-c"}) {
		return c.Args[n-1]
	}
	words := append([]string{c.Cmd}, c.Args...)
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

// brief keeps a long script from staying in the server's memory twice.
func (c processConfig) brief() processConfig {
	if c.Cwd != "" {
		c.Cwd = absolute(c.Cwd)
	}
	c.Args = slices.Clone(c.Args[:min(len(c.Args), 100)])
	for i, argument := range c.Args {
		c.Args[i] = strings.Clone(argument[:min(len(argument), maxListedArgument)])
	}
	return c
}

var errNoTerminal = unsupported("a Glovebox sandbox has no PTY: run a command with stdin instead")

func (d *door) startProcess(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	var request struct {
		Process processConfig
		PTY     *struct{}
		Tag     string
		Stdin   *bool
	}
	if err := readEnvelope(r, &request); err != nil {
		return err
	} else if request.PTY != nil {
		return errNoTerminal
	} else if len(request.Tag) > maxTagBytes {
		return fault.TooLarge.Errorf("the tag takes %d bytes, above the limit of %d", len(request.Tag), maxTagBytes)
	}
	config := request.Process
	timeout, _ := strconv.ParseUint(r.Header.Get("Connect-Timeout-Ms"), 10, 40) // without one there is no limit
	command, follower, err := s.session.StartCommand(r.Context(), engine.CommandRequest{
		Setup: s.setup(config.Cwd, config.Envs), Script: config.script(), Stdin: !isFalse(request.Stdin),
		Timeout: time.Duration(timeout) * time.Millisecond, Note: processNote{config.brief(), request.Tag},
	})
	if err != nil {
		return err
	}
	return follow(w, r, command, follower, command.Warnings...)
}

// selection is how a call names a process.
type selection struct {
	Process struct {
		PID int
		Tag string
	}
}

func (s *sandbox) command(asked selection) (*engine.Command, error) {
	for _, c := range s.session.Commands() {
		if note, _ := c.Note.(processNote); c.PID == asked.Process.PID || note.tag != "" && note.tag == asked.Process.Tag {
			return c, nil
		}
	}
	if asked.Process.Tag != "" {
		return nil, fault.NotFound.Errorf("no running process has the tag %.100q", asked.Process.Tag)
	}
	return nil, fault.NotFound.Errorf("no running process has the pid %d", asked.Process.PID)
}

func (d *door) connectProcess(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	var request selection
	if err := readEnvelope(r, &request); err != nil {
		return err
	}
	command, err := s.command(request)
	if err != nil {
		return err
	}
	return follow(w, r, command, command.Follow())
}

func processEvent(kind string, event fields) []byte {
	return envelope(0, fields{"event": fields{kind: event}})
}

// processNotice is the server's own word, on stderr.
func processNotice(text string) []byte {
	return processEvent("data", fields{"stderr": []byte("glovebox: " + text + "\n")})
}

// follow streams a command until it ends. If the client leaves first, the command goes on.
func follow(w http.ResponseWriter, r *http.Request, command *engine.Command, follower *engine.Follower, warnings ...string) error {
	defer follower.Close()
	budget.Release(r.Context()) // the body's claim, which could otherwise last for days
	out := newStream(w, streamType, processEvent("keepalive", fields{}))
	defer out.end()
	err := out.send(processEvent("start", fields{"pid": command.PID}))
	for _, warning := range warnings {
		err = out.send(processNotice(warning))
	}
	for err == nil {
		select {
		case piece := <-follower.Output:
			if piece.IsStderr {
				err = out.send(processEvent("data", fields{"stderr": piece.Bytes}))
			} else {
				err = out.send(processEvent("data", fields{"stdout": piece.Bytes}))
			}
		case <-command.Done():
			return sendExit(out, command.Exit())
		case <-r.Context().Done():
			err = context.Cause(r.Context())
		}
	}
	return err
}

func sendExit(out *stream, exit engine.CommandExit) error {
	end := fields{"exitCode": exit.Code, "exited": true, "status": "exit status " + strconv.Itoa(exit.Code)}
	switch {
	case fault.KindOf(exit.Stopped) == fault.NotFound:
		return exit.Stopped // for a sandbox that was killed, the SDKs expect a broken connection
	case errors.Is(exit.Stopped, engine.ErrCommandTimeout):
		return out.send(streamFailure(httpkit.Refuse(http.StatusGatewayTimeout, "%s", exit.Stopped)))
	case exit.Stopped != nil:
		end = fields{"exitCode": -1, "status": "signal: killed", "error": exit.Stopped.Error()}
		if !errors.Is(exit.Stopped, engine.ErrCommandKilled) { // Python's exception shows only stderr
			_ = out.send(processNotice(exit.Stopped.Error())) // the end fails too
		}
	case exit.Code != 0:
		end["error"] = end["status"]
	}
	return out.send(append(processEvent("end", end), envelope(endOfStream, fields{})...))
}

func (d *door) processCalls() []httpkit.Route {
	const service = "/process.Process/"
	return []httpkit.Route{
		call(d, service+"List", listProcesses),
		call(d, service+"SendInput", sendInput),
		call(d, service+"CloseStdin", closeStdin),
		call(d, service+"SendSignal", sendSignal),
		call(d, service+"Update", func(context.Context, *sandbox, struct{}) (fields, error) { return nil, errNoTerminal }),
	}
}

func listProcesses(_ context.Context, s *sandbox, _ struct{}) (fields, error) {
	processes := []fields{}
	for _, c := range s.session.Commands() {
		note, _ := c.Note.(processNote)
		listed := fields{"pid": c.PID, "config": note.config}
		if note.tag != "" {
			listed["tag"] = note.tag
		}
		processes = append(processes, listed)
	}
	return fields{"processes": processes}, nil
}

type inputRequest struct {
	selection
	Input struct{ Stdin, PTY []byte }
}

func sendInput(ctx context.Context, s *sandbox, request inputRequest) (fields, error) {
	if request.Input.PTY != nil {
		return nil, errNoTerminal
	}
	command, err := s.command(request.selection)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, inputPatience,
		fault.Busy.Errorf("the command has not read all of this input within %s, and the rest was dropped", inputPatience))
	defer cancel()
	return nil, command.Write(ctx, request.Input.Stdin)
}

func closeStdin(_ context.Context, s *sandbox, request selection) (fields, error) {
	command, err := s.command(request)
	if err == nil {
		command.CloseStdin()
	}
	return nil, err
}

type signalRequest struct {
	selection
	Signal string
}

func sendSignal(ctx context.Context, s *sandbox, request signalRequest) (fields, error) {
	command, err := s.command(request.selection)
	switch {
	case err != nil:
	case request.Signal == "SIGNAL_SIGKILL":
		command.Kill(ctx)
	case request.Signal == "SIGNAL_SIGTERM":
		command.Terminate()
	default:
		err = fault.Invalid.Errorf("the signal is %.40q, and must be SIGNAL_SIGTERM or SIGNAL_SIGKILL", request.Signal)
	}
	return nil, err
}
