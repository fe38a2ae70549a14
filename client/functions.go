package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// ModelTool is one of the server's own tools, as a chat completion request takes it.
type ModelTool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

// ModelToolOptions say where a ModelTool works: in a Workspace, or else in a new one with the rest.
type ModelToolOptions struct {
	Workspace  string
	Datasource string
	Role       Role
	Frames     map[string]string
}

// ModelToolReply is what a ModelTool did.
type ModelToolReply struct {
	// Text is for the model. With IsError, it says what to change.
	Text    string `json:"text"`
	IsError bool   `json:"is_error"`
	// Workspace is for the conversation's later calls.
	Workspace string   `json:"workspace"`
	Status    Status   `json:"status"`
	ImageURL  string   `json:"image_url"`
	ImageURLs []string `json:"image_urls"`
	Files     []Asset  `json:"files"`
	Frames    []Frame  `json:"frames"`
	ReportID  string   `json:"report_id"`
	ReportURL string   `json:"report_url"`
	Warnings  []string `json:"warnings"`
	// ExpiresAt is when the URLs stop working.
	ExpiresAt time.Time `json:"expires_at"`
}

// ModelTools defines the server's tools, for a model's function calling.
func (c *Client) ModelTools(ctx context.Context) ([]ModelTool, error) {
	list, err := call[struct{ Tools []ModelTool }](ctx, c, http.MethodGet, "/v1/tools", nil)
	if err != nil {
		return nil, err
	}
	return list.Tools, nil
}

// CallModelTool calls one with the arguments as the model wrote them. If they are malformed, the reply tells it so.
func (c *Client) CallModelTool(ctx context.Context, name, arguments string, o ModelToolOptions) (*ModelToolReply, error) {
	query := o.Role.query()
	if o.Workspace != "" {
		query.Set("workspace", o.Workspace)
	}
	if o.Datasource != "" {
		query.Set("datasource", o.Datasource)
	}
	for frame, id := range o.Frames {
		query.Add("frame", frame+"="+id)
	}
	return call[ModelToolReply](ctx, c, http.MethodPost, "/v1/tools/"+url.PathEscape(name)+"?"+query.Encode(), jsonText{strings.NewReader(arguments)})
}
