package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"glovebox/internal/engine/process"
	"glovebox/internal/engine/snapshot"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/store"
)

const (
	// stateAttempts bounds the tries at saving or loading. Each that dies leaves out the variable that it died on.
	stateAttempts = 4
	maxParts      = 200_000
	// maxStateResult bounds a guest's list of names.
	maxStateResult = 4 << 20
	// allVariables stands in `lost` for those whose names never came.
	allVariables = "(all variables)"
)

// A version is one interpreter's variables between two cells. It may be in the
// interpreter itself, in a fork of that which is parked, in chunks, or in all three.
type version struct {
	language *guest.Language
	cells    int              // how many its interpreter has been given
	parked   *process.Process // needs the turn
	wanted   bool             // it was parked for a caller, who is likely to want the next one too; needs the turn
	saved    atomic.Pointer[snapshot.Variables]
	changing atomic.Bool // threads were running when it was saved

	// These need saving.
	failures int
	skip     []string
}

func (v *version) isParked() bool { return v.parked != nil && v.parked.Usable() }

// holder returns the process that has a language's current version, if it is still alive.
func (r *resident) holder(language *guest.Language) *process.Process {
	if p := r.holders[language.Name]; p != nil && p == r.box.Existing(language.Session) {
		return p
	}
	return nil
}

// forgetStale starts a new version of variables that threads may have changed since they were saved.
func (r *resident) forgetStale() {
	for name, v := range r.versions {
		if v.changing.Load() && r.holder(v.language) != nil {
			r.versions[name] = &version{language: v.language, cells: v.cells}
		}
	}
}

// forgetDead drops the versions that existed only in a process that has died.
func (r *resident) forgetDead() {
	r.box.RemoveDead()
	for name, v := range r.versions {
		if v.saved.Load() == nil && !v.isParked() && r.holder(v.language) == nil {
			delete(r.versions, name)
			r.untold.Restarted = addNew(r.untold.Restarted, name)
		}
	}
}

// interpreter returns a process that has the current version of a language's variables. It needs the turn.
func (r *resident) interpreter(ctx context.Context, language *guest.Language) (p *process.Process, err error) {
	r.forgetDead()
	flavour, v := language.Session, r.versions[language.Name]
	switch {
	case r.holder(language) != nil:
	case v != nil && v.isParked() && r.resume(v) == nil:
	case v != nil && v.saved.Load() != nil:
		err = r.restore(ctx, language, v.saved.Load())
	case v != nil:
		err = fault.Unavailable.Errorf("the checkpoint's process could not be copied, as when the session has its limit of processes: try again")
	}
	if err == nil {
		p, err = r.box.Process(ctx, flavour)
	}
	if err != nil {
		return nil, err
	}
	r.box.TakeLost(flavour) // the versions have said what was
	r.holders[language.Name] = p
	return p, nil
}

// resume makes a parked fork the interpreter, or a copy of it if a checkpoint still needs it.
func (r *resident) resume(v *version) (err error) {
	r.box.Kill(v.language.Session)
	p := v.parked
	if !r.inCheckpoint(v) {
		v.parked = nil
	} else if p, err = p.Fork(false); err != nil {
		return err
	}
	r.box.Adopt(v.language.Session, p)
	return nil
}

// restore loads saved variables into the language's process: a new one, or one that has what could not be saved.
func (r *resident) restore(ctx context.Context, language *guest.Language, saved *snapshot.Variables) error {
	arguments := guest.StateArguments{}
	for _, part := range saved.Parts {
		arguments.Sizes = append(arguments.Sizes, part.Size())
	}
	for attempt := 0; attempt < stateAttempts && len(saved.Parts) > 0; attempt++ {
		p, err := r.box.Process(ctx, language.Session)
		if err != nil {
			return err
		}
		var result guest.RestoreResult
		job, reader := r.newStateJob(language, guest.Restore, arguments), snapshot.NewReader(ctx, r.chunks)
		job.handle = func(running *process.Run, m *guest.Message) error { return sendPart(running, m, reader, saved.Parts) }
		load := func() { err = job.run(ctx, p, &result) }
		if attempt == 0 { // loading needs more memory than the values do
			r.box.WithHeadroom(load, func() { r.box.Kill(language.Session) })
		} else {
			load()
		}
		if err == nil && p.Usable() {
			r.untold.Lost = addNew(r.untold.Lost, clipAll(result.Lost)...)
			if len(result.Kept) > 0 {
				r.box.Warn("these can't be saved, so they were not rolled back, and are as the last call left them: " +
					clip(strings.Join(result.Kept, ", "), maxErrorText))
			}
			return nil
		}
		if r.box.Kill(language.Session); err != nil && !errors.Is(err, errStateJobFailed) {
			return err
		} else if err != nil {
			arguments.Skip = append(arguments.Skip, job.working)
		}
	}
	r.box.Kill(language.Session)
	r.untold.Lost = addNew(r.untold.Lost, slices.Concat(saved.Names, saved.Lost)...)
	return nil
}

func sendPart(running *process.Run, m *guest.Message, reader *snapshot.Reader, parts []snapshot.Blob) error {
	if m.Type != guest.LoadPart {
		return nil
	}
	number, err := strconv.Atoi(m.Name)
	if err != nil || number < 0 || number >= len(parts) {
		return guest.Violation("it asked for a part that the snapshot lacks")
	}
	var content []byte
	running.OffClock(func() { content, err = reader.From(parts[number], m.Offset) })
	switch {
	case errors.Is(err, store.ErrDamagedChunk) || errors.Is(err, io.EOF):
		running.Reply(guest.Reply{Error: err.Error()}) // which costs the variable, and no more
	case err != nil:
		return err // the store may be back later, so nothing is given up
	default:
		running.Reply(guest.Reply{Body: bytes.NewReader(content)})
	}
	return nil
}

func clipAll(names []string) []string {
	for i, name := range names {
		names[i] = clip(name, maxNameSize)
	}
	return names
}

// errWriterFailed says that a version could not be written this time, and that the save is to be tried again.
var errWriterFailed = errors.New("a process died while it saved its variables")

// writers write versions to chunks.
type writers struct {
	resident *resident
	each     []writer
	// needTurn says that an interpreter writes for itself, or that the box needs headroom.
	needTurn bool
}

type writer struct {
	version *version
	process *process.Process
	isFork  bool // made for this, and ended afterwards
	job     *stateJob
}

// newWriters needs the turn and saving.
func (r *resident) newWriters(versions []*version) *writers {
	ws, roomy := &writers{resident: r}, len(versions) > 0 && r.box.Roomy()
	for _, v := range versions {
		if slices.ContainsFunc(ws.each, func(w writer) bool { return w.version == v }) {
			continue
		}
		w := writer{version: v, job: r.newStateJob(v.language, guest.Save, guest.StateArguments{Skip: v.skip})}
		if v.isParked() {
			w.process = v.parked
		} else if r.versions[v.language.Name] == v {
			w.process = r.holder(v.language)
		}
		if w.process == nil || v.failures >= stateAttempts {
			v.saved.Store(&snapshot.Variables{Lost: []string{allVariables}})
			continue
		}
		// A fork keeps what pickling does from the variables themselves, and lets the next call start.
		if r.canFork(v.language) {
			if fork, err := w.process.Fork(true); err == nil {
				w.process, w.isFork = fork, true
			}
		}
		ws.needTurn = ws.needTurn || !w.isFork || !roomy || v.failures > 0
		ws.each = append(ws.each, w)
	}
	return ws
}

func (r *resident) canFork(language *guest.Language) bool {
	return language.Forks && r.settings.Policy != Strict
}

func (ws *writers) run(ctx context.Context) (err error) {
	for _, w := range ws.each {
		if err == nil {
			err = w.write(ctx, ws.resident)
		}
		if w.isFork {
			w.process.Discard()
		}
	}
	return err
}

func (w writer) write(ctx context.Context, r *resident) error {
	out, room := snapshot.NewWriter(r.chunks), r.engine.limits.UploadBytes+4*int64(r.settings.MemoryMB)<<20
	var parts []*snapshot.Blob
	var badParts error
	var culprit string
	w.job.handle = func(_ *process.Run, m *guest.Message) error {
		if m.Type != guest.Output || badParts != nil { // the interpreter itself may be writing, so nothing here kills it
			return nil
		}
		if m.Name == strconv.Itoa(len(parts)) {
			parts = append(parts, out.Begin())
		}
		if m.Name != strconv.Itoa(len(parts)-1) || len(parts) == 0 || len(parts) > maxParts || out.Distinct() > room {
			badParts, culprit = errStateJobFailed, w.job.working
		} else {
			_, _ = out.ReadFrom(m.Body) // Close has the writer's error, and the job's end the channel's
		}
		return nil
	}
	var result guest.SaveResult
	err := w.job.run(ctx, w.process, &result)
	switch err = cmp.Or(err, badParts, out.Close()); {
	case errors.Is(err, errStateJobFailed):
		w.version.failures++
		if w.version.failures > 1 || !w.job.outOfMemory { // the next attempt has more room
			w.version.skip = append(w.version.skip, cmp.Or(culprit, w.job.working))
		}
		return errWriterFailed
	case err != nil:
		return err
	}
	saved := &snapshot.Variables{Names: clipAll(result.Names), Lost: clipAll(result.Lost), Parts: make([]snapshot.Blob, len(parts))}
	for i, part := range parts {
		saved.Parts[i] = *part
	}
	for _, unused := range result.Unused {
		if 0 <= unused && unused < len(parts) {
			saved.Parts[unused] = nil
		}
	}
	w.version.changing.Store(result.Changing)
	saved.Cells = w.version.cells
	w.version.saved.Store(saved)
	return nil
}

// errStateJobFailed is the guest's own failure at a stateJob.
var errStateJobFailed = errors.New("the interpreter failed")

// A stateJob asks an interpreter to save, load or list its variables.
type stateJob struct {
	job       guest.Job
	arguments []byte
	timeout   time.Duration
	handle    func(*process.Run, *guest.Message) error // may be nil

	working     string // the variable that it was last at
	outOfMemory bool
}

// newStateJob needs the turn. Running the job needs only the process.
func (r *resident) newStateJob(language *guest.Language, mode string, arguments guest.StateArguments) *stateJob {
	encoded, _ := json.Marshal(arguments) // strings and numbers
	job := r.engine.guestJob(r.box, language, r.settings.Sandbox)
	job.Mode, job.Session, job.ArgumentsBytes = mode, true, len(encoded)
	// Each gigabyte of memory may take a minute more.
	return &stateJob{job: job, arguments: encoded, timeout: 30*time.Second + time.Duration(r.settings.MemoryMB)*time.Minute/1024}
}

func (j *stateJob) run(ctx context.Context, p *process.Process, result any) error {
	var body []byte
	end := p.Run(ctx, process.Job{
		Send: func(conn *guest.Conn) error { return conn.Run(j.job, bytes.NewReader(j.arguments)) },
		Handle: func(running *process.Run, m *guest.Message) (err error) {
			switch {
			case m.Type == guest.Done:
				body, err = io.ReadAll(io.LimitReader(m.Body, maxStateResult))
			case m.Type == guest.Working:
				j.working = clip(m.Name, maxErrorText)
			case m.Type == guest.LoadFrame || m.Type == guest.SaveFrame || m.Type == guest.Install:
				running.Reply(guest.Reply{Error: m.Type + " works only while a call is running"})
			case j.handle != nil:
				err = j.handle(running, m)
			}
			return err
		},
		Timeout: j.timeout, Grace: sessionGrace,
	})
	j.outOfMemory = errors.Is(end.Stopped, process.ErrOutOfMemory)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case end.Failure != nil && !errors.Is(end.Failure, guest.ErrProtocol):
		return end.Failure
	case end.Done == nil || end.Done.Error != nil || json.Unmarshal(body, result) != nil:
		return errStateJobFailed
	}
	return nil
}

// Variable is one of a session's, in a line.
type Variable struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Summary string `json:"summary"`
}

// Variables lists those of a language, or of the session's own.
func (s *Session) Variables(ctx context.Context, name Language) (variables []Variable, err error) {
	err = s.inTurn(ctx, func(ctx context.Context, r *resident) error {
		sandbox := r.settings.Sandbox
		sandbox.Language = cmp.Or(name, sandbox.Language)
		if err := s.engine.checkSandbox(&sandbox); err != nil {
			return err
		}
		language := guest.Lookup(string(sandbox.Language)).Interpreter()
		p, err := r.interpreter(ctx, language)
		if err == nil {
			err = r.newStateJob(language, guest.ListVariables, guest.StateArguments{}).run(ctx, p, &variables)
		}
		if errors.Is(err, errStateJobFailed) {
			return fault.Invalid.Errorf("the variables can't be listed: %w, or they are too many", err)
		}
		return err
	})
	return variables, err
}
