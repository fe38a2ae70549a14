// Package agent has a model answer questions about data. One loop drives the
// report agent and the analysis agent, whose tools share a workspace of frames.
// The MCP server offers the same tools to other agents.
package agent

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"glovebox/internal/agent/llm"
	"glovebox/internal/datasource"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Budget bounds the work on one question.
type Budget struct {
	// Steps is how often the model may be called.
	Steps int
	// Tokens counts input and output, over all calls.
	Tokens int64
	Time   time.Duration
	// Repairs is how often an answer that can't be used goes back to the model.
	Repairs int
}

// Options configure the agents.
type Options struct {
	Model  llm.Options
	Budget Budget
	// TenantQuestions is how many questions one tenant may have in progress.
	TenantQuestions int
}

// DefaultOptions returns what holds unless the operator sets otherwise. They name no model.
func DefaultOptions() Options {
	return Options{
		Model:  llm.Options{Retries: 5},
		Budget: Budget{Steps: 24, Tokens: 500_000, Time: 10 * time.Minute, Repairs: 3},

		TenantQuestions: 16,
	}
}

// Agent answers questions. It is safe for concurrent use.
type Agent struct {
	services Services
	options  Options
	model    *llm.Client

	mu         sync.Mutex
	inProgress map[store.Owner]int
}

// New returns an agent, even if no model is configured. See Ready.
func New(s Services, o Options) *Agent {
	return &Agent{services: s, options: o, model: llm.New(o.Model), inProgress: map[store.Owner]int{}}
}

// Ready says how to set a model if there is none.
func (a *Agent) Ready() error {
	if a.options.Model.BaseURL != "" && a.options.Model.Model != "" {
		return nil
	}
	return fault.Unavailable.Errorf("no model is configured: set base_url and model under [llm] in the configuration file, " +
		"or GLOVEBOX_LLM_BASE_URL and GLOVEBOX_LLM_MODEL, to any OpenAI-compatible endpoint (Ollama's is http://127.0.0.1:11434/v1)")
}

// Admit checks a question before any work is done on it, and counts it as in progress until finish is called.
func (a *Agent) Admit(o store.Owner, q Question) (finish func(), err error) {
	if err := cmp.Or(q.check(), a.Ready()); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if limit := a.options.TenantQuestions; a.inProgress[o] >= limit {
		return nil, fault.Busy.Errorf("this tenant has its limit of %s in progress (llm.tenant_questions): wait for an answer", count(limit, "question"))
	}
	a.inProgress[o]++
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.inProgress[o]--; a.inProgress[o] == 0 {
			delete(a.inProgress, o)
		}
	}, nil
}

// Question is what someone asks, and what the model may use to answer it.
type Question struct {
	Text string
	// View is the datasource under the asker's role, or the view of no datasource.
	View *datasource.View
	Conversation
	// Unnamed are the ids of frames that have no short name yet.
	Unnamed []string
	// Workspace, if set, takes the place of View, Frames, Unnamed and SessionID. Its caller has had
	// the question admitted, and keeps what a failed attempt made.
	Workspace *Workspace
	// Assets has the ids of charts and files, by name, besides those that History knows.
	Assets map[string]string
	// Preference says how to answer, and UserProfile who is asking.
	Preference, UserProfile string
	// OnStep, if set, is told of each step as it starts and as it ends.
	OnStep func(Step)
	// OnText, if set, is told of an analysis's answer as it is written.
	OnText func(TextDelta)
}

// Conversation is what one question hands on to the next. With no workspace, the server
// keeps none of it but the session.
type Conversation struct {
	History   []Turn            `json:"history"`
	Frames    map[string]string `json:"frames" doc:"Short names to ids."`
	SessionID string            `json:"session_id,omitempty"`
	Workspace string            `json:"workspace,omitempty" doc:"If the question was in one, which holds all the rest."`
}

// Work is how an agent came by its answer.
type Work struct {
	Steps     []Step       `json:"steps"`
	Usage     Usage        `json:"usage"`
	SessionID string       `json:"session_id,omitempty" doc:"The Python session, if one was used. It lives until it is deleted or idle."`
	FollowUp  Conversation `json:"follow_up" doc:"Add these fields to the next request to ask a follow-up question."`
	TurnID    string       `json:"turn_id,omitempty" doc:"In a workspace, the turn that holds this."`
	// Made are the frames that the tools added.
	Made []Frame `json:"-"`
}

// Usage is what an answer cost.
type Usage struct {
	ModelCalls   int     `json:"model_calls"`
	InputTokens  int64   `json:"input_tokens" doc:"Estimated, if the model's server doesn't count them."`
	OutputTokens int64   `json:"output_tokens"`
	WallMS       float64 `json:"wall_ms"`
}

func (q Question) check() error {
	if strings.TrimSpace(q.Text) == "" {
		return fault.Invalid.Errorf("question: it is empty")
	}
	for i, turn := range q.History {
		if role := llm.Role(turn.Role); role != llm.User && role != llm.Assistant {
			return fault.Invalid.Errorf("history[%d].role: expected user or assistant, found %.40q", i, turn.Role)
		}
		if _, err := turn.state(); err != nil {
			return fault.Invalid.Errorf("history[%d].state: it is not as follow_up gave it; send it unchanged, or leave it out", i)
		}
	}
	return nil
}

// goal is what sets one agent apart from the other.
type goal interface {
	// instructions returns the system prompt.
	instructions(b briefing) string
	// observe sees each tool's result before the model does, and may add to it.
	observe(tool, input string, result *Result)
	// preview returns how to show an answer that is still being written, or nil if half of one is of no use.
	preview(ctx context.Context, w *Workspace) func(text string) string
	// assets maps the names of the charts and files that a later answer may use to their ids.
	assets() map[string]string
	// accept takes the model's answer, and returns it as it should stand in the
	// history. An error that is mendable goes back to the model.
	accept(ctx context.Context, l *loop, answer string) (string, error)
	// repairRequest tells the model why its answer was not accepted.
	repairRequest(w *Workspace, answer, cause string) string
}

// briefing is what the system prompts are filled in with.
type briefing struct {
	Data, Preference, UserProfile, Today string
	// Guide describes the report kit.
	Guide string
}

// pursue has the model work on q until g accepts its answer. The Work of a failure has what was done before it.
func (a *Agent) pursue(ctx context.Context, q Question, g goal) (work Work, err error) {
	start, budget := time.Now(), a.options.Budget
	late := fault.Invalid.Errorf("there was no answer within the time budget of %v (llm.timeout)", budget.Time)
	ctx, cancel := context.WithTimeoutCause(ctx, budget.Time, late)
	defer cancel()

	w := q.Workspace
	if w == nil {
		finish, err := a.Admit(q.View.Caller().Owner, q)
		if err != nil {
			return Work{}, err
		}
		defer finish()
		if w, err = a.workspaceFor(ctx, q); err != nil {
			return Work{}, err
		}
	}
	l := &loop{
		model: a.model, modelName: a.options.Model.Model, draft: draft{notify: q.OnText},
		budget: budget, goal: g, workspace: w, journal: journal{notify: q.OnStep},
		tools: append([]Tool{ShowTable(), SearchMetadata(), ExecuteSQL(), ExecutePython()}, a.services.ShellTools()...),
	}
	answer, err := l.run(ctx, q)
	l.usage.WallMS = millisecondsSince(start)
	work = Work{Steps: l.journal.steps, Usage: l.usage, Made: l.made}
	if err != nil {
		if q.Workspace == nil {
			l.abandon(context.WithoutCancel(ctx))
		}
		return work, cmp.Or(context.Cause(ctx), err)
	}
	state := turnState{Model: l.modelName, Reasoning: l.reasoning, Assets: g.assets()}
	history := append(append([]Turn{}, q.History...),
		Turn{Role: string(llm.User), Content: q.Text}, Turn{Role: string(llm.Assistant), Content: answer, State: state.encode()})
	work.SessionID, work.FollowUp = w.SessionID(), Conversation{History: history, Frames: w.Frames(), SessionID: w.SessionID()}
	return work, nil
}

// workspaceFor returns one in memory, with what the caller has brought.
func (a *Agent) workspaceFor(ctx context.Context, q Question) (*Workspace, error) {
	w, err := a.services.OpenWorkspace(ctx, store.Workspace{}, q.View)
	if err == nil {
		err = w.Give(ctx, q.Frames, q.Unnamed)
	}
	if err == nil && q.SessionID != "" {
		err = w.resumeSession(ctx, q.SessionID)
	}
	return w, err
}
