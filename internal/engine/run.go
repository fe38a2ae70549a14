package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"glovebox/internal/budget"
	"glovebox/internal/engine/box"
	"glovebox/internal/engine/process"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/store"
	"glovebox/internal/toolchain"
)

// A process that is asked to stop has this long to say where it was. A session's
// has longer, since killing it costs its variables.
const (
	oneShotGrace = 300 * time.Millisecond
	sessionGrace = 2 * time.Second
)

// Run runs code in a sandbox that nobody has used, and that nobody will again.
// Whatever the code does is in the Execution; an error is the request's fault or
// the service's. Ending ctx cancels the run.
func (e *Engine) Run(ctx context.Context, c store.Caller, request Request) (*Execution, error) {
	r, err := e.newRun(ctx, c, request, false)
	if err != nil {
		return nil, err
	}
	defer r.close()
	return r.runOnce(ctx, e.newBox(c, r.request.Sandbox))
}

// runOnce is the whole life of a box that serves one run.
func (r *run) runOnce(ctx context.Context, b *box.Box) (*Execution, error) {
	err := r.execute(ctx, b)
	b.Close()
	return r.finish(ctx, err)
}

func (e *Engine) newBox(c store.Caller, s Sandbox) *box.Box {
	return e.boxes.New(box.Options{Caller: c, Strict: s.Policy == Strict, MemoryMB: s.MemoryMB, Offline: s.Offline, Home: s.Home})
}

// run is one piece of a user's code, from its arrival to its Execution.
type run struct {
	engine    *Engine
	caller    store.Caller
	inSession bool
	request   Request // without what is in input
	language  *guest.Language
	flavour   guest.Flavour
	input     *input
	arrived   time.Time
	queued    time.Duration

	// A session sets these, to learn of the process and to measure its memory as the code runs.
	started func(*process.Run)
	tick    func()
	session *resident // nil for a run on its own

	background *Background // nil unless it was begun with Start
	tools      []guest.Tool
	toolNames  map[string]bool

	box                    *box.Box
	end                    process.Ending
	stdout, stderr, result *budget.Spool
	resultErr              error // why the result could not be kept
	execution              *Execution
	imageBytes             int64
	imagesSeen             int
	displays               []heldDisplay
	displayForms           *budget.Spool
	displaysSeen           int
	awaitingImage          *heldDisplay // a display whose picture is the next message
	delivered              []delivery
	frame                  incomingFrame

	events sync.Mutex
	logged bool // a guest can repeat a call that fails, and would flood the log
}

// newRun checks a request, and moves its bulk out of memory, since it may have to wait.
func (e *Engine) newRun(ctx context.Context, c store.Caller, request Request, inSession bool) (*run, error) {
	r := &run{
		engine: e, caller: c, inSession: inSession, arrived: time.Now(),
		stdout: e.budget.NewSpool(), stderr: e.budget.NewSpool(), result: e.budget.NewSpool(), displayForms: e.budget.NewSpool(),
		execution: &Execution{Images: []Output{}, Files: []Output{}, Frames: []store.Frame{}, content: e.budget.NewSpool()},
	}
	err := e.check(&request)
	if err != nil {
		return nil, err
	}
	if request.Atomic && !inSession {
		return nil, fault.Invalid.Errorf("atomic is for a session's calls: a run on its own keeps nothing that could be undone")
	}
	if r.language, err = request.Language.lookup(); err != nil {
		return nil, err
	}
	if r.tools, r.toolNames, err = offerTools(r.language, request.Tools); err != nil {
		return nil, err
	}
	r.flavour, request.Tools = r.language.Instance(request.Context).Session, nil
	if !inSession {
		r.flavour = e.chooseFlavour(r.language, &request)
	}
	if r.input, err = takeInput(e.budget, &request); err != nil {
		return nil, err
	}
	r.request = request
	budget.Release(ctx)
	return r, nil
}

// chooseFlavour picks the process for a one-shot run. Variables, modules and other
// packages can change what an import does, so with those less is loaded ahead.
func (e *Engine) chooseFlavour(language *guest.Language, request *Request) guest.Flavour {
	flavours := language.Choose(request.Code)
	bringsModule := slices.ContainsFunc(request.Files, func(f InputFile) bool { return strings.HasSuffix(f.Name, ".py") })
	if len(flavours) == 1 || len(request.Env) > 0 || bringsModule {
		return flavours[len(flavours)-1]
	}
	packages := slices.Concat([]string{request.Code}, request.Install, e.tools.Added(language.Ecosystem))
	flavours = slices.DeleteFunc(flavours, func(f guest.Flavour) bool { return f.Misses(packages...) })
	return e.pools.Choose(flavours, request.Policy == Strict)
}

func (r *run) close() {
	for _, spool := range []*budget.Spool{r.input.spool, r.stdout, r.stderr, r.result, r.displayForms} {
		spool.Close()
	}
}

// execute does all that needs the box.
func (r *run) execute(ctx context.Context, b *box.Box) error {
	r.box = b
	if r.tools != nil && r.background == nil {
		return fault.Invalid.Errorf("tools need a run that can wait for their results, which this one can't")
	}
	if err := r.engine.install(ctx, b, r.request.Sandbox); err != nil {
		return err
	}
	if err := b.GrantFrames(ctx, r.caller, r.request.Frames); err != nil {
		return err
	}
	return r.admitted(ctx, func() (err error) {
		r.queued = time.Since(r.arrived)
		defer r.frame.reset()
		job := r.job(ctx)
		r.end, err = r.engine.perform(ctx, b, r.flavour, func() error { return r.placeInputs(ctx) }, job)
		if r.input.removeStdin != nil {
			r.input.removeStdin()
		}
		if err != nil {
			return err
		}
		x := r.execution
		x.Usage = Usage{r.end.Wall, r.end.CPU, b.PeakMemory()}
		x.StdoutCut, x.StderrCut = job.Stdout.Finish(), job.Stderr.Finish()
		x.Truncated = x.Truncated || x.StdoutCut || x.StderrCut
		x.StdoutEnd, x.StderrEnd = job.Stdout.End(), job.Stderr.End()
		if r.inSession {
			b.RemoveDead() // so that nothing is still writing the files
		}
		x.Warnings = append(x.Warnings, b.TakeWarnings()...)
		r.collectFiles(ctx)
		return context.Cause(ctx)
	})
}

func (e *Engine) install(ctx context.Context, b *box.Box, s Sandbox) error {
	language, err := s.Language.lookup()
	for _, name := range s.Install {
		if err == nil {
			_, err = b.Require(ctx, language.Ecosystem, name)
		}
	}
	return err
}

func (r *run) placeInputs(ctx context.Context) error {
	if dir := r.request.OutputDir; dir != "" && r.request.Policy != Strict {
		if err := r.box.Mkdir(dir); err != nil {
			return err
		}
	}
	return r.input.placeFiles(ctx, r.engine.store, r.box)
}

func (r *run) job(ctx context.Context) process.Job {
	var stdout, stderr func(string)
	if r.request.Events != nil {
		stdout = func(text string) { r.emit(Event{Stdout: text}) }
		stderr = func(text string) { r.emit(Event{Stderr: text}) }
	}
	job := process.Job{
		Send:    func(conn *guest.Conn) error { return conn.Run(r.guestJob(), r.input.body()) },
		Handle:  func(running *process.Run, message *guest.Message) error { return r.handle(ctx, running, message) },
		Stdout:  process.NewCapture(r.stdout, r.engine.limits.OutputBytes, stdout),
		Stderr:  process.NewCapture(r.stderr, r.engine.limits.OutputBytes, stderr),
		Timeout: r.request.Timeout, Grace: oneShotGrace, Started: r.started, Tick: r.tick,
	}
	if r.inSession {
		job.Grace = sessionGrace
	}
	if r.background != nil {
		job.Started = func(running *process.Run) {
			if r.background.started(running); r.started != nil {
				r.started(running)
			}
		}
	}
	return job
}

func (r *run) guestJob() guest.Job {
	job := r.engine.guestJob(r.box, r.language, r.request.Sandbox)
	job.Mode, job.Session, job.Env = string(r.request.Mode), r.inSession, r.request.Env
	job.Stdin, job.NoDisplays = r.input.stdinPath(), r.request.DropOutputs
	job.Args, job.Tools = r.request.Args, r.tools
	job.Ordered = r.request.Events != nil
	job.Notebook, job.CallEnv = r.request.Notebook, r.request.CallEnv
	if setup := r.request.Setup; r.execution.Cell <= 1 {
		job.Directory = setup.Directory
		if setup.Env != nil {
			job.Env = maps.Clone(setup.Env)
			maps.Copy(job.Env, r.request.Env)
		}
	}
	job.CodeBytes, job.ArgumentsBytes = r.input.codeBytes, r.input.argumentsBytes
	return job
}

// guestJob returns what all jobs for a language in a box have in common.
func (e *Engine) guestJob(b *box.Box, language *guest.Language, s Sandbox) guest.Job {
	paths := b.PackagePaths(language.Ecosystem)
	if language.Commands {
		paths = append(paths, b.PackagePaths(toolchain.NPM)...)
	}
	return guest.Job{
		Language: language.Name, Strict: s.Policy == Strict,
		AllowedImports: s.AllowedImports, Imports: s.Imports, FramesVariable: s.FramesVariable,
		Proxy: b.ProxyURL(), PackagePaths: paths,
		Limits: guest.JobLimits{ResultBytes: e.limits.ResultBytes, Images: e.limits.Images, MemoryMB: s.MemoryMB},
	}
}

func (r *run) emit(event Event) {
	r.events.Lock()
	defer r.events.Unlock()
	r.request.Events(event)
}

// handle takes one message from the code's process.
func (r *run) handle(ctx context.Context, running *process.Run, message *guest.Message) error {
	var reply guest.Reply
	var err error
	switch message.Type {
	case guest.Done:
		_, r.resultErr = io.Copy(r.result, message.Body)
		return nil
	case guest.Image:
		return r.addImage(ctx, running, message)
	case guest.Display:
		return r.takeDisplay(running, message)
	case guest.CallTools:
		return r.callTools(running, message)
	case guest.Output:
		r.frame.write(r.engine, message.Body)
		return nil
	case guest.Flush:
		running.FlushOutput()
	case guest.LoadFrame:
		rows := r.engine.budget.NewSpool()
		defer rows.Close()
		reply.Path, err = r.loadFrame(running.Context(), message.Name, message.Format, rows)
		reply.Body = rows.Reader()
	case guest.SaveFrame:
		reply.ID, err = r.saveFrame(running.Context(), message.Name, message.Description, message.Format)
	case guest.Install:
		running.OffClock(func() {
			reply.Paths, err = r.box.Require(running.Context(), r.language.EcosystemOf(message), clip(message.Name, maxNameSize))
		})
	default:
		return guest.Violation("it sent a message of the type %.20q", message.Type)
	}
	if err != nil && running.Context().Err() != nil {
		reply = guest.Reply{Error: "the run is being stopped"}
	} else if err != nil {
		reply = guest.Reply{Error: r.explain(err)}
	}
	running.Reply(reply)
	return nil
}

// explain returns what the code or its owner may be told of an error that doesn't end the run.
func (r *run) explain(err error) string {
	if fault.KindOf(err) == fault.Internal && !r.logged && !errors.Is(err, context.Canceled) {
		r.logged = true
		r.engine.log.Error("work for a run failed", "error", err)
	}
	return fault.Public(err)
}

func (r *run) warn(format string, args ...any) {
	const most = 1000
	switch x := r.execution; {
	case len(x.Warnings) < most:
		x.Warnings = append(x.Warnings, strings.ToValidUTF8(fmt.Sprintf(format, args...), "\ufffd"))
	case len(x.Warnings) == most:
		x.Warnings = append(x.Warnings, "there are more warnings than these")
	}
}

// finish turns what execute has gathered into the Execution, unless that failed.
// It may wait for memory, so the run must have given up its place by now.
func (r *run) finish(ctx context.Context, err error) (*Execution, error) {
	if err == nil {
		err = r.conclude(ctx)
	}
	if err != nil {
		r.deleteUnreported(ctx)
		r.execution.content.Close()
		return nil, err
	}
	if observe := r.engine.options.Observe; observe != nil {
		observe(Observation{
			Owner: r.box.Caller().Owner, Language: Language(r.language.Name), Status: r.execution.Status,
			Session: r.inSession, PoolHit: r.box.PoolHit(), Queued: r.queued, Elapsed: time.Since(r.arrived),
		})
	}
	return r.execution, nil
}
