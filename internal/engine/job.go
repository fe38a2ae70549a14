package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/store"
)

// errStillborn is a sandbox that died while it waited. No code has run.
var errStillborn = fault.Unavailable.Errorf("the sandbox died before it could be given the code")

const pngSignature = "\x89PNG\r\n\x1a\n"

// job is one request being run in a workspace.
type job struct {
	*workspace
	ctx        context.Context // the caller's
	request    *Request
	supervisor *supervisor
	execution  Execution

	events         sync.Mutex
	stdout, stderr *capture
	imageBytes     int64
	frame          incomingFrame
	complaint      sync.Once // a guest can repeat a call that fails, and would flood the log
}

// execute runs r. If started is not nil, it is given the means to interrupt.
func (w *workspace) execute(ctx context.Context, r *Request, started func(interrupt func())) (_ *Execution, err error) {
	if err := errors.Join(w.connect(), w.placeInputs(ctx, r.Files)); err != nil {
		return nil, err
	}
	j := &job{workspace: w, ctx: ctx, request: r, execution: Execution{Images: []Image{}, Files: []File{}, Frames: []store.Frame{}}}
	defer j.frame.reset()
	defer func() {
		if err != nil {
			j.deleteUnreported()
		}
	}()
	j.stdout, j.stderr = &capture{room: w.engine.limits.OutputBytes}, &capture{room: w.engine.limits.OutputBytes}
	if r.Events != nil {
		j.stdout.emit = func(text string) { j.emit(Event{Stdout: text}) }
		j.stderr.emit = func(text string) { j.emit(Event{Stderr: text}) }
	}
	box, grace := w.box, runGrace
	if w.session {
		grace = sessionGrace
	}
	j.listen(j.stdout, j.stderr)
	cpuBefore, began := box.jail.CPU(), time.Now()
	j.supervisor = supervise(ctx, box, r.Timeout, grace, w.oomKills)
	if started != nil {
		started(func() { j.supervisor.stop(errInterrupted) })
	}

	end := box.exchange(j.supervisor, func() error { return box.conn.Run(j.guestJob()) }, j.handle)

	wall := time.Since(began)
	j.listen(nil, nil)
	j.execution.Usage = Usage{milliseconds(wall), milliseconds(box.jail.CPU() - cpuBefore), box.jail.PeakMemory()}
	j.execution.Stdout, j.execution.Stderr = j.stdout.finish(), j.stderr.finish()
	j.execution.Truncated = j.execution.Truncated || j.stdout.truncated || j.stderr.truncated
	if w.session && !end.survived {
		w.bury()
	}
	switch {
	case w.engine.life.Err() != nil:
		return nil, errClosed
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case end.unread && end.stopped == nil:
		return nil, errStillborn
	case end.failure != nil && !errors.Is(end.failure, guest.ErrProtocol):
		return nil, end.failure
	}
	j.conclude(end)
	if err := j.collectFiles(); err != nil {
		return nil, err
	}
	return &j.execution, nil
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (j *job) listen(stdout, stderr *capture) {
	j.box.stdout.redirect(stdout)
	j.box.stderr.redirect(stderr)
}

func (j *job) emit(event Event) {
	j.events.Lock()
	defer j.events.Unlock()
	j.request.Events(event)
}

func (j *job) guestJob() guest.Job {
	r, e := j.request, j.engine
	return guest.Job{
		Mode: string(r.Mode), TypeScript: r.Language == TypeScript, Session: j.session, Strict: r.Policy == Strict,
		AllowedImports: r.AllowedImports, Dialect: r.Dialect, Env: r.Env, Proxy: j.proxyURL,
		PackagePaths: slices.Concat(e.tools.Added(runtimes[j.box.kind.runtime].Ecosystem()), j.packages),
		Limits:       guest.JobLimits{ResultBytes: e.limits.ResultBytes, Images: e.limits.Images, MemoryMB: r.MemoryMB},
		Code:         r.Code, Arguments: r.Arguments, Variables: r.Variables,
	}
}

func (j *job) handle(message *guest.Message) error {
	var reply guest.Reply
	var err error
	switch message.Type {
	case guest.Image:
		return j.addImage(message)
	case guest.Output:
		j.frame.write(j.engine, message.Body)
		return nil
	case guest.LoadFrame:
		reply, err = j.loadFrame(message.Name, message.Format)
	case guest.SaveFrame:
		reply.ID, err = j.saveFrame(message.Description, message.Format)
	case guest.Install:
		j.supervisor.offClock(func() { reply.Paths, err = j.require(j.supervisor.ctx, clip(message.Name, maxNameSize)) })
	default:
		return guest.Violation("it sent a message of the type %.20q", message.Type)
	}
	if err != nil {
		reply = guest.Reply{Error: j.explain(err)}
	}
	_ = j.box.conn.Reply(reply) // if the guest is dead, the next read says so
	return nil
}

// explain returns what a guest may be told of an error.
func (j *job) explain(err error) string {
	switch {
	case j.supervisor.ctx.Err() != nil:
		return "the run is being stopped"
	case fault.KindOf(err) == fault.Internal:
		j.complaint.Do(func() { j.engine.log.Error("a sandbox's call failed", "error", err) })
		return "the server failed to do that; its log has the cause"
	}
	return err.Error()
}

func (j *job) addImage(message *guest.Message) error {
	if !bytes.HasPrefix(message.Body, []byte(pngSignature)) {
		return guest.Violation("an image is not a PNG")
	}
	limits := j.engine.limits
	j.imageBytes += int64(len(message.Body))
	if len(j.execution.Images) >= limits.Images || j.imageBytes > int64(limits.WorkDirMB)<<20 {
		j.execution.Truncated = true
		return nil
	}
	image := Image{MimeType: "image/png", SavedAs: clip(message.SavedAs, 1024)}
	if !j.request.Transient {
		name := fmt.Sprintf("figure-%d.png", len(j.execution.Images)+1)
		asset, err := j.engine.store.PutAsset(j.ctx, j.caller(), name, image.MimeType, bytes.NewReader(message.Body))
		if err != nil {
			return err
		}
		image.ID, image.URL, image.Expires = asset.ID, asset.URL, asset.Expires
	}
	if j.request.Inline {
		image.Content = message.Body
	}
	j.execution.Images = append(j.execution.Images, image)
	if j.request.Events != nil {
		j.listen(j.stdout, j.stderr) // what was printed before it goes first
		j.emit(Event{Image: &image})
	}
	return nil
}
