package workspace

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"glovebox/internal/agent"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Summary is a workspace as a list gives it.
type Summary struct {
	ID         string          `json:"id"`
	Title      string          `json:"title" doc:"As it was given, or else the start of the first question."`
	Datasource string          `json:"datasource,omitempty"`
	Role       string          `json:"role,omitempty"`
	Variables  json.RawMessage `json:"variables,omitempty"`
	Created    time.Time       `json:"created_at"`
	Updated    time.Time       `json:"updated_at"`
	Expires    time.Time       `json:"expires_at,omitzero" doc:"Only for one that /mcp or /v1/tools made unasked. Use puts it off."`
}

// Workspace is all that one holds, the oldest first. Its lists are never nil, and leave out what has been deleted.
type Workspace struct {
	Summary
	SessionID string        `json:"session_id,omitempty" doc:"Once code has run. If it has ended, the next code starts another."`
	Frames    []agent.Frame `json:"frames"`
	Files     []File        `json:"files"`
	Turns     []Turn        `json:"turns"`
}

// FileInfo describes a file of the work directory.
type FileInfo struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	Source   string    `json:"source" enum:"upload,code" doc:"Which wrote it last."`
	ID       string    `json:"id" doc:"Of the asset."`
	MimeType string    `json:"mime_type"`
	URL      string    `json:"url"`
	Expires  time.Time `json:"expires_at" doc:"Of the URL."`
}

// File is a file, with the names of the frames that were made of it.
type File struct {
	FileInfo
	Frames []string `json:"frames"`
}

// Turn is a question and what came of it.
type Turn struct {
	ID       string          `json:"id"`
	Kind     string          `json:"kind" enum:"analysis,report"`
	Status   string          `json:"status" enum:"running,ok,asked,failed"`
	Question string          `json:"question"`
	Created  time.Time       `json:"created_at"`
	Answer   string          `json:"answer,omitempty" doc:"Markdown: an analysis, or if the status is asked, the report agent's question."`
	Error    string          `json:"error,omitempty"`
	Report   *store.Report   `json:"report,omitempty"`
	Steps    []agent.Step    `json:"steps" doc:"Stored when the turn ends."`
	Images   []agent.Link    `json:"images"`
	Files    []agent.Link    `json:"files"`
	Frames   []agent.Frame   `json:"frames"`
	Code     []agent.Snippet `json:"code"`
	Usage    agent.Usage     `json:"usage"`
}

func summarize(w store.Workspace) Summary {
	return Summary{w.ID, w.Title, w.Datasource, w.Role, w.Variables, w.Created, w.Updated, w.Expires()}
}

// List visits a page of the caller's workspaces, the newest first.
func (s *Service) List(ctx context.Context, c store.Caller, page store.Page, visit func(Summary) error) (string, error) {
	return s.Store.Workspaces(ctx, c, page, func(w store.Workspace) error { return visit(summarize(w)) })
}

// Describe signs each URL anew, and wakes nothing.
func (s *Service) Describe(ctx context.Context, record store.Workspace) (Workspace, error) {
	l := &lookup{ctx: ctx, store: s.Store, caller: store.Caller{Owner: record.Owner, Scope: record.Scope}, assets: map[string]store.Asset{}}
	w := Workspace{Summary: summarize(record), SessionID: record.Session, Frames: l.frames(record.Frames), Files: []File{}, Turns: []Turn{}}
	for _, file := range record.Files {
		asset := l.asset(file.Asset)
		if asset.ID == "" {
			continue
		}
		described := File{describeFile(file, asset), []string{}}
		for _, f := range record.Frames {
			if f.File == file.Path && slices.ContainsFunc(w.Frames, func(frame agent.Frame) bool { return frame.ID == f.ID }) {
				described.Frames = append(described.Frames, f.Name)
			}
		}
		w.Files = append(w.Files, described)
	}
	wasAnswering := len(s.questionsIn(record)) > 0
	err := store.Turns(ctx, s.Store, record, func(t storedTurn) error {
		if t.Status == statusRunning {
			atWork, err := wasAnswering || len(s.questionsIn(record)) > 0, error(nil)
			if !s.Store.IsSelf(t.Holder) {
				atWork, err = s.Store.MayBeAlive(ctx, t.Holder)
			}
			if l.note(err) && !atWork {
				t.Status, t.Error = statusFailed, "the server stopped before it had stored an answer"
			}
		}
		w.Turns = append(w.Turns, l.turn(t))
		return l.err
	})
	l.note(err)
	return w, l.err
}

func describeFile(file store.WorkspaceFile, asset store.Asset) FileInfo {
	source := "code"
	if file.Asset == file.Upload {
		source = "upload"
	}
	return FileInfo{file.Path, file.Size, file.Modified, source, asset.ID, asset.MimeType, asset.URL, asset.Expires}
}

// lookup finds what a workspace names. What is gone comes back as a zero value, and the first other failure stays in err.
type lookup struct {
	ctx    context.Context
	store  *store.Store
	caller store.Caller
	assets map[string]store.Asset
	err    error
}

func (l *lookup) note(err error) (found bool) {
	if l.err == nil && fault.KindOf(err) != fault.NotFound {
		l.err = err
	}
	return err == nil
}

func (l *lookup) asset(id string) store.Asset {
	asset, known := l.assets[id]
	if !known && l.err == nil {
		var err error
		asset, err = l.store.Asset(l.ctx, l.caller, id)
		l.note(err)
		l.assets[id] = asset
	}
	return asset
}

func (l *lookup) links(ids []string) []agent.Link {
	links := []agent.Link{}
	for _, id := range ids {
		if asset := l.asset(id); asset.ID != "" {
			links = append(links, agent.LinkTo(asset))
		}
	}
	return links
}

// frames leaves out one whose name a later one took.
func (l *lookup) frames(names []store.FrameName) []agent.Frame {
	frames := []agent.Frame{}
	for i, f := range names {
		if l.err != nil || slices.ContainsFunc(names[i+1:], func(later store.FrameName) bool { return later.Name == f.Name }) {
			continue
		}
		if frame, err := l.store.Frame(l.ctx, l.caller, f.ID); l.note(err) {
			frames = append(frames, agent.Frame{Name: f.Name, Frame: frame})
		}
	}
	return frames
}

func (l *lookup) turn(stored storedTurn) Turn {
	t := Turn{
		ID: stored.ID, Kind: stored.Kind, Status: stored.Status, Question: stored.Question, Created: stored.Created, Error: stored.Error,
		Answer: agent.Relink(stored.Answer, l.asset), Usage: stored.Usage, Steps: []agent.Step{}, Code: []agent.Snippet{},
		Images: l.links(stored.Images), Files: l.links(stored.Files), Frames: l.frames(stored.Frames),
	}
	for _, step := range stored.Steps {
		step.Images = l.links(idsOf(step.Images))
		t.Steps = append(t.Steps, step)
		if language, runsCode := strings.CutPrefix(step.Tool, "execute_"); runsCode && step.Status == agent.StepOK {
			t.Code = append(t.Code, agent.Snippet{Language: language, Code: step.Input})
		}
	}
	if report, err := l.store.Report(l.ctx, l.caller, stored.Report); l.note(err) {
		report.Source, report.Compiled = "", ""
		t.Report = &report
	}
	return t
}
