package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"glovebox/internal/agent"
	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/workspace"
)

const instructions = "Glovebox runs code in sandboxes and builds reports. To work with the user's data, find it with show_table, " +
	"search_metadata or load_file, and query it with execute_sql. Analyse and chart it with execute_python, which has the frames " +
	"and the uploaded files, and keeps its variables. Present frames with create_report. sandbox has none of the user's data: " +
	"it is for code that stands alone."

// imageDroppers show a model the structured part of a result in place of all the rest, its images included.
var imageDroppers = []string{"codex", "opencode", "claude-code"}

func dropsImages(host *sdk.Implementation) bool {
	return host != nil && slices.ContainsFunc(imageDroppers, func(name string) bool { return strings.Contains(strings.ToLower(host.Name), name) })
}

const (
	// Hosts refuse large messages, and models can look at only so many images.
	maxInlineImages = 10
	maxInlineBytes  = 3 << 20
	// progressInterval keeps a host waiting through a first install.
	progressInterval = 5 * time.Second
	// maxLineBytes is well past the limit on code, so that too much code is a tool's error and not the end of the connection.
	maxLineBytes = 64 << 20
)

// A connection is what a protocol server knows of its client.
type connection struct {
	// open returns the workspace for a call.
	open func(context.Context) (*agent.Workspace, error)
	// life ends the calls in progress.
	life context.Context
	// revisions of the protocol are offered. Nil is all.
	revisions []string
	// dropsImages is for a host that named itself in an earlier request.
	dropsImages bool
}

// ServeStdio serves one client until it closes in, or ctx ends. Unless r has an id, the workspace ends with it.
func (s *Server) ServeStdio(ctx context.Context, in io.ReadCloser, out io.WriteCloser, r workspace.Request) error {
	c := connection{life: ctx, open: func(ctx context.Context) (*agent.Workspace, error) { return s.workspaces.Open(ctx, r) }}
	if r.ID == "" {
		w, err := s.workspaces.Draft(ctx, r)
		if err != nil {
			return err
		}
		defer w.Close()
		c.open = func(ctx context.Context) (*agent.Workspace, error) { return w, w.Refresh(ctx) }
	} else if _, err := s.workspaces.Join(ctx, r); err != nil {
		return err
	}
	err := s.newProtocolServer(c).Run(ctx, &sdk.IOTransport{Reader: in, Writer: out, MaxLineLength: maxLineBytes})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *Server) newProtocolServer(c connection) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "glovebox", Title: "Glovebox", Version: s.options.Version}, &sdk.ServerOptions{
		Instructions:              instructions,
		Capabilities:              &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		SupportedProtocolVersions: c.revisions,
	})
	for _, tool := range s.tools() {
		server.AddTool(&sdk.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters,
			Annotations: &sdk.ToolAnnotations{
				ReadOnlyHint: tool.ReadOnly, DestructiveHint: new(false), OpenWorldHint: new(len(s.options.Engine.AllowHosts) > 0),
			},
		}, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(c.life, cancel)()
			if token := request.Params.GetProgressToken(); token != nil {
				go s.reportProgress(ctx, request.Session, token)
			}
			var o *Outcome
			w, err := c.open(ctx)
			if err == nil {
				o, err = s.call(ctx, w, tool, request.Params.Arguments)
			}
			if ctx.Err() != nil {
				return nil, ctx.Err()
			} else if err != nil {
				o = s.failure(tool, err)
			}
			return o.result(ctx, c.dropsImages || dropsImages(request.ClientInfo())), nil
		})
	}
	return server
}

func (s *Server) reportProgress(ctx context.Context, session *sdk.ServerSession, token any) {
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for n := 1.0; ; n++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		message := "Working"
		if !s.toolchain.Installed("python") {
			message = "Installing Python's packages, which happens once"
		}
		// A client that has gone also cancels ctx.
		_ = session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: n, Message: message})
	}
}

// failure is a result and not a protocol error, so that the model can tell its user.
func (s *Server) failure(tool agent.Tool, err error) *Outcome {
	if fault.KindOf(err) != fault.Internal {
		return &Outcome{Text: err.Error(), IsError: true}
	}
	s.options.Logger.Error("a tool failed", "tool", tool.Name, "error", err)
	return &Outcome{Text: "Glovebox itself failed, through no fault of this call. Its log says why.", IsError: true}
}

func (o *Outcome) result(ctx context.Context, hostDropsImages bool) *sdk.CallToolResult {
	images := inline(ctx, o.images)
	if left := len(o.images) - len(images); left > 0 {
		o.Text += fmt.Sprintf("\n%d of the images are given only as URLs, to save room.", left)
	}
	result := &sdk.CallToolResult{Content: append([]sdk.Content{&sdk.TextContent{Text: o.Text}}, images...), IsError: o.IsError}
	if hostDropsImages && len(images) > 0 {
		result.Meta = sdk.Meta{"glovebox/result": o}
	} else {
		result.StructuredContent = o
	}
	return result
}

func inline(ctx context.Context, images []engine.Output) []sdk.Content {
	var content []sdk.Content
	room := int64(maxInlineBytes)
	for _, image := range images {
		if len(content) == maxInlineImages || image.Size > room {
			continue
		}
		png, err := image.Open(ctx)
		if err != nil { // it is left to its URL
			continue
		}
		if data, err := io.ReadAll(png); err == nil {
			content, room = append(content, &sdk.ImageContent{Data: data, MIMEType: image.MimeType}), room-image.Size
		}
		png.Close()
	}
	return content
}
