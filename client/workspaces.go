package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"
)

// WorkspaceOptions are all optional. The datasource, role and variables can't change once the workspace exists.
type WorkspaceOptions struct {
	Datasource string         `json:"datasource,omitempty"`
	Role       string         `json:"role,omitempty"`
	Variables  map[string]any `json:"variables,omitempty"`
	// Frames are stored frames to add: short names to ids.
	Frames map[string]string `json:"frames,omitempty"`
	Title  string            `json:"title,omitempty"`
}

// WorkspaceInfo is what a workspace holds. In a list it has no frames, files or turns.
type WorkspaceInfo struct {
	ID         string          `json:"id"`
	Title      string          `json:"title"`
	Datasource string          `json:"datasource"`
	Role       string          `json:"role"`
	Variables  map[string]any  `json:"variables"`
	CreatedAt  time.Time       `json:"created_at"`
	UpdatedAt  time.Time       `json:"updated_at"`
	ExpiresAt  time.Time       `json:"expires_at"` // zero, unless MCP or a tool's call made it unasked
	SessionID  string          `json:"session_id"`
	Frames     []Frame         `json:"frames"`
	Files      []WorkspaceFile `json:"files"`
	Turns      []Turn          `json:"turns"`
}

// WorkspaceFile is a file that was uploaded, or that code wrote.
type WorkspaceFile struct {
	Path      string    `json:"path"`
	Size      int64     `json:"size"`
	Modified  time.Time `json:"modified"`
	Source    string    `json:"source"` // upload or code
	ID        string    `json:"id"`     // of the asset
	MimeType  string    `json:"mime_type"`
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Upload is a file that has been added, with the frames that were made of its tables.
type Upload struct {
	WorkspaceFile
	Import
}

// Turn is a question and what came of it.
type Turn struct {
	ID        string     `json:"id"`
	Kind      string     `json:"kind"`   // analysis or report
	Status    string     `json:"status"` // running, ok, asked or failed
	Question  string     `json:"question"`
	CreatedAt time.Time  `json:"created_at"`
	Answer    string     `json:"answer"` // Markdown; if asked, the report agent's question
	Error     string     `json:"error"`
	Report    *Report    `json:"report"`
	Steps     []Step     `json:"steps"`
	Images    []Asset    `json:"images"`
	Files     []Asset    `json:"files"`
	Frames    []Frame    `json:"frames"`
	Code      []Snippet  `json:"code"`
	Usage     ModelUsage `json:"usage"`
}

// Workspace is a handle on one chat's files, frames, variables and turns.
type Workspace struct {
	ID     string
	client *Client
}

// OpenWorkspace makes a workspace under an id of the caller's, such as a chat's, unless it
// exists. If id is empty, the server picks one.
func (c *Client) OpenWorkspace(ctx context.Context, id string, o WorkspaceOptions) (*Workspace, error) {
	method, path := http.MethodPut, c.Workspace(id).path()
	if id == "" {
		method, path = http.MethodPost, "/v1/workspaces"
	}
	info, err := call[WorkspaceInfo](ctx, c, method, path, o)
	if err != nil {
		return nil, err
	}
	return c.Workspace(info.ID), nil
}

// Workspace returns a handle on one that exists. It makes no request.
func (c *Client) Workspace(id string) *Workspace { return &Workspace{ID: id, client: c} }

// ListWorkspaces lists the caller's workspaces.
func (c *Client) ListWorkspaces(ctx context.Context, p Page) (*List[WorkspaceInfo], error) {
	return list[WorkspaceInfo](ctx, c, "/v1/workspaces", p)
}

func (w *Workspace) path() string { return "/v1/workspaces/" + url.PathEscape(w.ID) }

// filePath escapes slashes too, so that no ".." can lead to another route.
func (w *Workspace) filePath(name string) string { return w.path() + "/files/" + url.PathEscape(name) }

// Info returns all that the workspace holds, with newly signed URLs.
func (w *Workspace) Info(ctx context.Context) (*WorkspaceInfo, error) {
	return call[WorkspaceInfo](ctx, w.client, http.MethodGet, w.path(), nil)
}

// MCPURL is where an MCP client joins the workspace. It needs the client's key and tenant as headers.
func (w *Workspace) MCPURL() string { return w.client.url + "/mcp?workspace=" + url.QueryEscape(w.ID) }

// Upload adds any file, in place of one of the same name. An ambiguous table gives a Problem with Choices.
func (w *Workspace) Upload(ctx context.Context, name string, content io.Reader, o ImportOptions) (*Upload, error) {
	return call[Upload](ctx, w.client, http.MethodPut, w.filePath(name)+"?"+o.query().Encode(), content)
}

// PutFile is Upload that makes no frames, even of a table.
func (w *Workspace) PutFile(ctx context.Context, name string, content io.Reader) (*Upload, error) {
	return call[Upload](ctx, w.client, http.MethodPut, w.filePath(name)+"?tables=false", content)
}

// OpenFile downloads a file. The caller closes it.
func (w *Workspace) OpenFile(ctx context.Context, name string) (io.ReadCloser, error) {
	return w.client.open(ctx, w.filePath(name))
}

// DeleteFile removes a file and its frames.
func (w *Workspace) DeleteFile(ctx context.Context, name string) error {
	return w.client.do(ctx, http.MethodDelete, w.filePath(name), nil)
}

// Analyze is Client.Analyze as the workspace's next turn.
func (w *Workspace) Analyze(ctx context.Context, q Question) (*Analysis, error) {
	q.Workspace = w.ID
	return w.client.Analyze(ctx, q)
}

// GenerateReport is Client.GenerateReport as the workspace's next turn.
func (w *Workspace) GenerateReport(ctx context.Context, q Question, look Appearance) (*GeneratedReport, error) {
	q.Workspace = w.ID
	return w.client.GenerateReport(ctx, q, look)
}

// Delete removes the workspace with its turns, session, uploads and their frames. The frames, charts and reports that it made stay.
func (w *Workspace) Delete(ctx context.Context) error {
	return w.client.do(ctx, http.MethodDelete, w.path(), nil)
}

// Purge is Delete that also removes the frames, charts, files and reports that Info lists, but for frames that it was given.
func (w *Workspace) Purge(ctx context.Context) error {
	return w.client.do(ctx, http.MethodDelete, w.path()+"?purge=true", nil)
}
