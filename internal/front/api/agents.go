package api

import (
	"encoding/json"
	"errors"
	"net/http"

	"glovebox/internal/agent"
	"glovebox/internal/httpkit"
	"glovebox/internal/report"
	"glovebox/internal/store"
	"glovebox/internal/workspace"
)

// QuestionRequest is what both agents are asked. Types that others embed are
// exported, or the OpenAPI document would leave out their fields.
type QuestionRequest struct {
	Question string `json:"question"`
	DataRequest
	Workspace   string          `json:"workspace,omitempty" doc:"The chat that the question belongs to, in place of history and session_id."`
	History     []agent.Turn    `json:"history,omitempty" doc:"From the last reply's follow_up. Send the same datasource and role with it."`
	SessionID   string          `json:"session_id,omitempty" doc:"A Python session to go on with. If it has ended, that is a 404: leave it out, and the frames are still there."`
	Preference  json.RawMessage `json:"preference,omitempty" doc:"How to answer, as text or any JSON."`
	UserProfile json.RawMessage `json:"user_profile,omitempty" doc:"Who is asking, as text or any JSON."`
}

type generateRequest struct {
	QuestionRequest
	Appearance
}

type generateReply struct {
	ReportReply
	agent.Work
}

func (a *API) agentRoutes() []httpkit.Route {
	return []httpkit.Route{
		{Pattern: "POST /v1/reports/generate", Handle: a.generateReport, Session: a.sessionOfQuestion, Doc: httpkit.Doc{
			ID: "generateReport", Summary: "Have a model answer a question with a report",
			Request: generateRequest{}, Response: generateReply{}, Status: http.StatusCreated, Streams: true,
			Description: "The agent may ask back: that is a 422 with question, follow_up, steps and usage, and its frames and session stay. " +
				"It streams as an analysis does, but has no text events and ends with report.",
		}},
		{Pattern: "POST /v1/analyses", Handle: a.analyze, Session: a.sessionOfQuestion, Doc: httpkit.Doc{
			ID: "analyze", Summary: "Have a model answer a question in Markdown, with its evidence",
			Request: QuestionRequest{}, Response: agent.Analysis{}, Streams: true,
			Description: "A stream has a step event as each step starts and ends, and ends with analysis. " +
				"Append each of its text events to the answer so far, or start again from one that has replace. " +
				"Closing the connection stops the work. A question that fails leaves no frames or session; " +
				"in a workspace it is a turn, which the model is not told of. A model's refusal or a spent budget is a 422, " +
				"and a provider that stays down or is out of credit a 503.",
		}},
	}
}

func (a *API) sessionOfQuestion(r *http.Request) string {
	var request struct {
		SessionID string `json:"session_id"`
		Workspace string `json:"workspace"`
	}
	if httpkit.PeekJSON(r, &request); request.Workspace == "" {
		return request.SessionID
	}
	return a.Workspaces.SessionID(r.Context(), workspace.Request{Caller: callerOf(r), Grant: grantOf(r), ID: request.Workspace}, true)
}

func (a *API) generateReport(w http.ResponseWriter, r *http.Request) error {
	var request generateRequest
	if err := httpkit.ReadJSON(r, &request); err != nil {
		return err
	}
	return a.answer(w, r, request.QuestionRequest, "report", http.StatusCreated, func(in workspace.Request, q agent.Question) (_ any, err error) {
		var made store.Report
		var work agent.Work
		if in.ID == "" {
			made, work, err = a.Agent.Report(r.Context(), q, request.spec())
		} else {
			made, work, err = a.Workspaces.Report(r.Context(), in, q, request.spec())
		}
		if diagnostics, ok := errors.AsType[report.Diagnostics](err); ok {
			return nil, httpkit.WithMember(err, "diagnostics", diagnostics)
		}
		if back, ok := errors.AsType[*agent.QuestionBack](err); ok {
			for name, value := range map[string]any{"question": back.Text, "follow_up": work.FollowUp, "steps": work.Steps, "usage": work.Usage} {
				err = httpkit.WithMember(err, name, value)
			}
			return nil, err
		}
		made.Compiled = ""
		return generateReply{replyWith(made), work}, err
	})
}

func (a *API) analyze(w http.ResponseWriter, r *http.Request) error {
	var request QuestionRequest
	if err := httpkit.ReadJSON(r, &request); err != nil {
		return err
	}
	return a.answer(w, r, request, "analysis", http.StatusOK, func(in workspace.Request, q agent.Question) (any, error) {
		if in.ID == "" {
			return a.Agent.Analyze(r.Context(), q)
		}
		return a.Workspaces.Analyze(r.Context(), in, q)
	})
}

// answer sends what ask returns: with status, or as the event that ends a stream of steps and text.
func (a *API) answer(w http.ResponseWriter, r *http.Request, request QuestionRequest, event string, status int,
	ask func(workspace.Request, agent.Question) (any, error),
) error {
	in, q, err := a.question(r, request)
	if err != nil {
		return err
	}
	if httpkit.WantsStream(r) {
		stream := httpkit.NewStream(w, r)
		q.OnStep = func(step agent.Step) { stream.Send("step", step) }
		q.OnText = func(delta agent.TextDelta) { stream.Send("text", delta) }
		reply, err := ask(in, q)
		return stream.Finish(event, reply, err)
	}
	reply, err := ask(in, q)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, status, reply)
}

func (a *API) question(r *http.Request, request QuestionRequest) (in workspace.Request, q agent.Question, err error) {
	q = agent.Question{
		Text: request.Question, Preference: prose(request.Preference), UserProfile: prose(request.UserProfile),
		Conversation: agent.Conversation{History: request.History, SessionID: request.SessionID},
	}
	if in, err = request.in(r, request.Workspace); err != nil || in.ID != "" {
		return in, q, err
	}
	q.Frames, q.Unnamed = in.Frames, in.Unnamed
	q.View, err = a.Datasources.Open(in.Caller.Owner, in.Grant, in.Data)
	return in, q, err
}

// prose returns a JSON string's text, and any other value as it was written.
func prose(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
