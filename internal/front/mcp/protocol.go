package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"glovebox/internal/agent"
	"glovebox/internal/datasource"
	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

const instructions = "Glovebox runs code in sandboxes and builds reports. For a calculation or a chart, call sandbox. " +
	"To work with the user's data, find it with show_table, search_metadata or load_file, shape it into frames with " +
	"execute_sql or execute_python, and present the frames with create_report."

const (
	// Hosts refuse large messages, and models can look at only so many images.
	maxInlineImages = 10
	maxInlineBytes  = 3 << 20
	// progressInterval keeps a host waiting through a first install.
	progressInterval = 5 * time.Second
	// maxLineBytes is well past the limit on code, so that too much code is a tool's error and not the end of the connection.
	maxLineBytes = 64 << 20
)

// ServeStdio serves one client until it closes in, or ctx ends.
func (s *Server) ServeStdio(ctx context.Context, in io.ReadCloser, out io.WriteCloser, o store.Owner, r datasource.Request) error {
	w, err := s.newWorkspace(ctx, o, datasource.Grant{}, r, nil)
	if err != nil {
		return err
	}
	defer w.Close()
	err = s.newProtocolServer(ctx, w, "").Run(ctx, &sdk.IOTransport{Reader: in, Writer: out, MaxLineLength: maxLineBytes})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// newProtocolServer binds the tools to one workspace. Calls in progress end with life.
func (s *Server) newProtocolServer(life context.Context, w *agent.Workspace, sessionID string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "glovebox", Title: "Glovebox", Version: s.options.Version}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		GetSessionID: func() string { return sessionID },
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
			defer context.AfterFunc(life, cancel)()
			if token := request.Params.GetProgressToken(); token != nil {
				go s.reportProgress(ctx, request.Session, token)
			}
			o, err := s.call(ctx, w, tool, request.Params.Arguments)
			if ctx.Err() != nil {
				return nil, ctx.Err()
			} else if err != nil {
				o = s.failure(tool, err)
			}
			return o.result(ctx), nil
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
		if !s.services.Tools.Installed("python") {
			message = "Installing Python's packages, which happens once"
		}
		// A client that has gone also cancels ctx.
		_ = session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: n, Message: message})
	}
}

// failure is a result and not a protocol error, so that the model can tell its user.
func (s *Server) failure(tool agent.Tool, err error) *outcome {
	if fault.KindOf(err) != fault.Internal {
		return &outcome{Text: err.Error(), IsError: true}
	}
	s.options.Logger.Error("a tool failed", "tool", tool.Name, "error", err)
	return &outcome{Text: "Glovebox itself failed, through no fault of this call. Its log says why.", IsError: true}
}

func (o *outcome) result(ctx context.Context) *sdk.CallToolResult {
	images := inline(ctx, o.images)
	if left := len(o.images) - len(images); left > 0 {
		o.Text += fmt.Sprintf("\n%d of the images are given only as URLs, to save room.", left)
	}
	return &sdk.CallToolResult{
		Content:           append([]sdk.Content{&sdk.TextContent{Text: o.Text}}, images...),
		StructuredContent: o,
		IsError:           o.IsError,
	}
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
