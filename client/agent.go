package client

import (
	"context"
	"net/http"
)

// Question asks one of the server's agents about some data.
type Question struct {
	Text string `json:"question"`
	// Conversation holds the frames to work on. To ask a follow-up question, set
	// it to the FollowUp of the last answer.
	Conversation
	Datasource string `json:"datasource,omitempty"`
	// Role and its Variables decide what the model may see of the datasource.
	Role      string         `json:"role,omitempty"`
	Variables map[string]any `json:"variables,omitempty"`
	// Preference says how to answer, and UserProfile who is asking.
	Preference  string `json:"preference,omitempty"`
	UserProfile string `json:"user_profile,omitempty"`

	// OnStep, if set, is told of each step as it starts and as it ends.
	OnStep func(Step) `json:"-"`
	// OnText, if set, is given all of an analysis's answer so far, each time that it changes.
	OnText func(string) `json:"-"`
}

// Conversation is what an agent carries from one question to the next.
type Conversation struct {
	// Frames maps short names to ids.
	Frames    map[string]string `json:"frames,omitempty"`
	History   []Message         `json:"history,omitempty"`
	SessionID string            `json:"session_id,omitempty"`
	// Workspace is the id of one that keeps the history and the session on the server.
	Workspace string `json:"workspace,omitempty"`
}

// Message is an earlier question or answer.
type Message struct {
	Role    string `json:"role"` // user or assistant
	Content string `json:"content"`
	// State is what the agent keeps of an answer besides its text. Send it back unchanged.
	State string `json:"state,omitempty"`
}

// Step is one thing that an agent did.
type Step struct {
	Index     int     `json:"index"`
	Kind      string  `json:"kind"`   // model, tool or verify
	Status    string  `json:"status"` // running, ok or failed
	Title     string  `json:"title"`
	Tool      string  `json:"tool"`
	Input     string  `json:"input"`
	Output    string  `json:"output"`
	Images    []Asset `json:"images"`
	ElapsedMS float64 `json:"elapsed_ms"`
}

// Work is how an agent came by its answer.
type Work struct {
	Steps     []Step       `json:"steps"`
	Usage     ModelUsage   `json:"usage"`
	FollowUp  Conversation `json:"follow_up"`
	SessionID string       `json:"session_id"` // if Python ran
	TurnID    string       `json:"turn_id"`    // in a workspace
}

// ModelUsage is what an answer cost.
type ModelUsage struct {
	ModelCalls   int     `json:"model_calls"`
	InputTokens  int64   `json:"input_tokens"`
	OutputTokens int64   `json:"output_tokens"`
	WallMS       float64 `json:"wall_ms"`
}

// GeneratedReport is a report that a model wrote.
type GeneratedReport struct {
	Report
	Work
}

// Analysis is an answer with its evidence.
type Analysis struct {
	Answer string    `json:"answer"` // Markdown
	Images []Asset   `json:"images"`
	Files  []Asset   `json:"files"`
	Frames []Frame   `json:"frames"`
	Code   []Snippet `json:"code"`
	Work
}

// Snippet is SQL or Python that an analysis ran.
type Snippet struct {
	Language string `json:"language"`
	Code     string `json:"code"`
}

// GenerateReport has the server's model answer q with a verified report.
// If the model asks something back, the error is a *Problem with a Question.
func (c *Client) GenerateReport(ctx context.Context, q Question, look Appearance) (*GeneratedReport, error) {
	body := struct {
		Question
		Appearance
	}{q, look}
	return ask[GeneratedReport](ctx, c, "/v1/reports/generate", body, "report", q)
}

// Analyze has the server's model answer q in Markdown.
func (c *Client) Analyze(ctx context.Context, q Question) (*Analysis, error) {
	return ask[Analysis](ctx, c, "/v1/analyses", q, "analysis", q)
}

type textDelta struct {
	Text    string `json:"text"`
	Replace bool   `json:"replace"`
}

func ask[T any](ctx context.Context, c *Client, path string, body any, last string, q Question) (*T, error) {
	if q.OnStep == nil && q.OnText == nil {
		return call[T](ctx, c, http.MethodPost, path, body)
	}
	var written string
	return stream[T](ctx, c, http.MethodPost, path, body, func(e event) error {
		switch {
		case e.name == "step" && q.OnStep != nil:
			step, err := decodeEvent[Step](e)
			if err != nil {
				return err
			}
			q.OnStep(*step)
		case e.name == "text" && q.OnText != nil:
			delta, err := decodeEvent[textDelta](e)
			if err != nil {
				return err
			}
			if delta.Replace {
				written = ""
			}
			written += delta.Text
			q.OnText(written)
		}
		return nil
	}, last)
}
