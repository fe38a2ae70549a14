package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"glovebox/internal/agent"
	"glovebox/internal/fault"
	"glovebox/internal/report"
	"glovebox/internal/store"
)

const (
	maxQuestionBytes = 1 << 20
	// historyBytes is how much of a chat the model is sent. All of a long one would spend llm.max_tokens.
	historyBytes = 64 << 10
	titleRunes   = 80
)

// The statuses of a turn.
const (
	statusRunning = "running"
	statusOK      = "ok"
	statusAsked   = "asked"
	statusFailed  = "failed"
)

// storedTurn is a question and what came of it, with its evidence by id. Later releases must read it.
type storedTurn struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	Status   string    `json:"status"`
	Question string    `json:"question"`
	Created  time.Time `json:"created"`
	// Holder is the process at work on it. If that dies, the turn has failed.
	Holder store.Holder `json:"holder,omitzero"`

	Answer string            `json:"answer,omitempty"`
	Error  string            `json:"error,omitempty"`
	Report string            `json:"report,omitempty"`
	Images []string          `json:"images,omitempty"`
	Files  []string          `json:"files,omitempty"`
	Frames []store.FrameName `json:"frames,omitempty"`
	Steps  []agent.Step      `json:"steps,omitempty"`
	Usage  agent.Usage       `json:"usage"`
	// Reply is the answer as the model is reminded of it.
	Reply agent.Turn `json:"reply,omitzero"`
}

// Analyze is agent.Agent.Analyze in a workspace.
func (s *Service) Analyze(ctx context.Context, r Request, q agent.Question) (analysis *agent.Analysis, err error) {
	err = s.ask(ctx, r, q, "analysis", func(ctx context.Context, q agent.Question, t *storedTurn) (*agent.Work, error) {
		analysis, err = s.Agent.Analyze(ctx, q)
		t.Answer, t.Images, t.Files = analysis.Answer, idsOf(analysis.Images), idsOf(analysis.Files)
		return &analysis.Work, err
	})
	return analysis, err
}

// Report is agent.Agent.Report in a workspace.
func (s *Service) Report(ctx context.Context, r Request, q agent.Question, look report.Spec) (made store.Report, work agent.Work, err error) {
	if err := look.CheckAppearance(); err != nil {
		return made, work, err
	}
	err = s.ask(ctx, r, q, "report", func(ctx context.Context, q agent.Question, t *storedTurn) (*agent.Work, error) {
		made, work, err = s.Agent.Report(ctx, q, look)
		if t.Report = made.ID; made.ID != "" {
			err = cmp.Or(err, q.Workspace.NoteMade(ctx, made.ID))
		}
		return &work, err
	})
	return made, work, err
}

func idsOf(links []agent.Link) (ids []string) {
	for _, link := range links {
		ids = append(ids, link.ID)
	}
	return ids
}

// answerer puts a question to one of the agents, and notes in the turn what is particular to that one.
type answerer func(context.Context, agent.Question, *storedTurn) (*agent.Work, error)

// ask waits for the workspace's earlier questions, since each must know the answers before it.
func (s *Service) ask(ctx context.Context, r Request, q agent.Question, kind string, answer answerer) (err error) {
	switch {
	case len(q.History) > 0 || q.SessionID != "":
		return fault.Invalid.Errorf("a workspace has its own history and session: leave out history and session_id, or else workspace")
	case len(q.Text) > maxQuestionBytes:
		return fault.TooLarge.Errorf("question: it is longer than the limit of %d MiB; upload data as a file", maxQuestionBytes>>20)
	}
	if q.Workspace, err = s.find(ctx, r, namedDatasource); err != nil {
		return err
	}
	finish, err := s.Agent.Admit(r.Caller.Owner, q)
	if err != nil {
		return err
	}
	defer finish()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	asked := &question{address{r.Caller.Owner, r.ID}, stop}
	s.inProgress.Store(asked, nil)
	defer s.inProgress.Delete(asked)
	leave, err := s.questions.Wait(ctx, asked.in)
	if err != nil {
		return err
	}
	defer leave()
	return s.takeTurn(ctx, q, kind, answer)
}

type question struct {
	in   address
	stop context.CancelCauseFunc
}

// questionsIn returns those of a workspace's questions that are in progress in this process.
func (s *Service) questionsIn(record store.Workspace) (found []*question) {
	for key := range s.inProgress.Range {
		if q, _ := key.(*question); q.in == (address{record.Owner, record.ID}) {
			found = append(found, q)
		}
	}
	return found
}

func (s *Service) takeTurn(ctx context.Context, q agent.Question, kind string, answer answerer) error {
	err := q.Workspace.Update(ctx, func(record *store.Workspace) error {
		record.Title = cmp.Or(record.Title, agent.OneLine(q.Text, titleRunes))
		return nil
	})
	if err != nil {
		return err
	}
	record := q.Workspace.Record()
	if q.History, q.Assets, err = s.history(ctx, record); err != nil {
		return err
	}
	lease, err := s.Store.Lease()
	if err != nil {
		return err
	}
	defer lease.Release()
	t := storedTurn{
		ID: s.Store.NewTurnID(), Kind: kind, Status: statusRunning, Question: q.Text, Created: time.Now().UTC(), Holder: store.Holder{ID: lease.ID},
	}
	if err := s.Store.BeginTurn(ctx, record, t.ID, t); err != nil {
		return err
	}
	work, err := answer(ctx, q, &t)
	t.conclude(*work, err)
	work.TurnID, work.FollowUp = t.ID, agent.Conversation{Workspace: record.ID, History: []agent.Turn{}, Frames: map[string]string{}}

	ctx = context.WithoutCancel(ctx)
	for _, id := range t.Files {
		_ = s.Store.KeepAsset(ctx, q.Workspace.Caller(), id) // it fails if the file is gone already
	}
	return cmp.Or(s.Store.PutTurn(ctx, record, t.ID, t), err)
}

func (t *storedTurn) conclude(work agent.Work, err error) {
	t.Status, t.Holder, t.Steps, t.Usage = statusOK, store.Holder{}, work.Steps, work.Usage
	for _, frame := range work.Made {
		t.Frames = append(t.Frames, store.FrameName{Name: frame.Name, ID: frame.ID})
	}
	if history := work.FollowUp.History; len(history) > 0 {
		t.Reply = history[len(history)-1]
	}
	if back, asked := errors.AsType[*agent.QuestionBack](err); asked {
		t.Status, t.Answer = statusAsked, back.Text
	} else if errors.Is(err, context.Canceled) {
		t.Status, t.Error = statusFailed, "the question was stopped before it had an answer"
	} else if err != nil {
		t.Status, t.Error = statusFailed, fault.Public(err)
	}
}

// history returns the latest questions that were answered, and the names of all the chat's charts and files.
func (s *Service) history(ctx context.Context, record store.Workspace) (history []agent.Turn, assets map[string]string, err error) {
	assets = map[string]string{}
	size := 0
	err = store.Turns(ctx, s.Store, record, func(t storedTurn) error {
		if strings.TrimSpace(t.Reply.Content) == "" {
			return nil
		}
		for name, id := range t.Reply.Assets() {
			if slices.Contains(t.Files, id) {
				id = "" // a file's name means its present version, or nothing once it is deleted
			}
			assets[name] = id
		}
		history = append(history, agent.Turn{Role: "user", Content: t.Question}, t.Reply)
		for size += len(t.Question) + len(t.Reply.Content); size > historyBytes && len(history) > 2; {
			size -= len(history[0].Content) + len(history[1].Content)
			history = slices.Delete(history, 0, 2)
		}
		return nil
	})
	for _, file := range record.Files {
		assets[file.Path] = file.Asset
	}
	return history, assets, err
}
