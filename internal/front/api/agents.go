package api

import (
	"encoding/json"
	"errors"
	"net/http"

	"glovebox/internal/agent"
	"glovebox/internal/datasource"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/report"
)

// QuestionRequest is what both agents are asked. Types that others embed are
// exported, or the OpenAPI document would leave out their fields.
type QuestionRequest struct {
	Question    string          `json:"question"`
	Datasource  string          `json:"datasource,omitempty"`
	Frames      json.RawMessage `json:"frames,omitempty" doc:"Stored frames: an object of short names to ids, or a list of ids."`
	Role        string          `json:"role,omitempty"`
	Variables   map[string]any  `json:"variables,omitempty" doc:"For the role's row rules."`
	History     []agent.Turn    `json:"history,omitempty"`
	SessionID   string          `json:"session_id,omitempty" doc:"A Python session to go on with."`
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
		{Pattern: "POST /v1/reports/generate", Handle: a.generateReport, Session: httpkit.SessionInBody, Doc: httpkit.Doc{
			ID: "generateReport", Summary: "Have a model answer a question with a report",
			Request: generateRequest{}, Response: generateReply{}, Status: http.StatusCreated, Streams: true,
		}},
		{Pattern: "POST /v1/analyses", Handle: a.analyze, Session: httpkit.SessionInBody, Doc: httpkit.Doc{
			ID: "analyze", Summary: "Have a model answer a question in Markdown, with its evidence",
			Request: QuestionRequest{}, Response: agent.Analysis{}, Streams: true,
		}},
	}
}

func (a *API) generateReport(w http.ResponseWriter, r *http.Request) error {
	var request generateRequest
	if err := httpkit.ReadJSON(r, &request); err != nil {
		return err
	}
	return a.answer(w, r, request.QuestionRequest, "report", http.StatusCreated, func(q agent.Question) (any, error) {
		made, work, err := a.Agent.Report(r.Context(), q, request.spec())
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
	return a.answer(w, r, request, "analysis", http.StatusOK, func(q agent.Question) (any, error) {
		return a.Agent.Analyze(r.Context(), q)
	})
}

// answer sends what ask returns: with status, or as the event that ends a stream of steps and text.
func (a *API) answer(w http.ResponseWriter, r *http.Request, request QuestionRequest, event string, status int, ask func(agent.Question) (any, error)) error {
	q, err := a.question(r, request)
	if err != nil {
		return err
	}
	if httpkit.WantsStream(r) {
		stream := httpkit.NewStream(w, r)
		q.OnStep = func(step agent.Step) { stream.Send("step", step) }
		q.OnText = func(delta agent.TextDelta) { stream.Send("text", delta) }
		reply, err := ask(q)
		return stream.Finish(event, reply, err)
	}
	reply, err := ask(q)
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, status, reply)
}

func (a *API) question(r *http.Request, request QuestionRequest) (q agent.Question, err error) {
	q = agent.Question{
		Text: request.Question, Preference: prose(request.Preference), UserProfile: prose(request.UserProfile),
		Conversation: agent.Conversation{History: request.History, SessionID: request.SessionID},
	}
	if request.Frames != nil && json.Unmarshal(request.Frames, &q.Frames) != nil && json.Unmarshal(request.Frames, &q.Unnamed) != nil {
		return q, fault.Invalid.Errorf("frames: expected an object of names to ids, or a list of ids")
	}
	q.View, err = a.Datasources.Open(callerOf(r).Owner, grantOf(r), datasource.Request{
		Datasource: request.Datasource, Role: request.Role, Variables: request.Variables,
	})
	return q, err
}

// prose returns a JSON string's text, and any other value as it was written.
func prose(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
