package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"glovebox/internal/report"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/servertest"
)

func TestAWorkspaceInTheURLIsRejoinedOnTheNewestRevision(t *testing.T) {
	t.Parallel()
	c := servertest.Shared(t).As("", t.Name())
	first := connect(t, c, "?workspace=chat")
	first.succeeds(t, "execute_python", code("kept = 6"), "printed nothing")
	first.Close()
	connect(t, c, "?workspace=chat").succeeds(t, "execute_python", code("kept * 7"), "42")
	connect(t, c.As("", "another"), "?workspace=chat").fails(t, "execute_python", code("kept"), "NameError")

	own := connect(t, c, "")
	if named, unnamed := first.InitializeResult().ProtocolVersion, own.InitializeResult().ProtocolVersion; named != "2026-07-28" || unnamed != "2025-11-25" {
		t.Errorf("the revisions are %s with a workspace, and %s without", named, unnamed)
	}
	var listed struct{ Workspaces []struct{ ID string } }
	if c.Get(t, "/v1/workspaces").Decode(t, &listed); fmt.Sprint(listed.Workspaces) != "[{chat}]" {
		t.Errorf("a handshake alone left %v", listed.Workspaces)
	}
	c.Get(t, "/v1/workspaces/"+own.ID()).Want(t, http.StatusOK, "expires_at")

	// The end of an older client's session leaves a named workspace alone.
	for query, status := range map[string]int{"?workspace=chat": http.StatusNoContent, "": http.StatusNotFound} {
		c.With("Mcp-Session-Id", "chat").Do(t, http.MethodDelete, "/mcp"+query, nil).Want(t, status)
	}
	c.Get(t, "/v1/workspaces/chat").Want(t, http.StatusOK)
}

func TestANotificationCancelsACall(t *testing.T) {
	t.Parallel()
	c := servertest.Shared(t).As("", t.Name()).With("Accept", "application/json, text/event-stream")
	const path = "/mcp?workspace=chat"
	hello := c.Post(t, path, `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}`).Want(t, http.StatusOK)
	c = c.With("Mcp-Session-Id", hello.Header.Get("Mcp-Session-Id"))
	replied := make(chan servertest.Reply, 1)
	go func() {
		defer close(replied)
		replied <- c.Post(t, path, `{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "execute_python", "arguments": {"code": "import time; time.sleep(600)"}}}`)
	}()
	servertest.Eventually(t, "the code runs", func() bool { return strings.Contains(string(c.Get(t, "/v1/sessions").Body), `"busy":true`) })
	c.Post(t, path, `{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}`).Want(t, http.StatusAccepted)
	(<-replied).Want(t, http.StatusOK, "canceled")
}

func TestEveryHostGetsThePicture(t *testing.T) {
	t.Parallel()
	s := servertest.Shared(t)
	for name, structured := range map[string]bool{"codex-mcp-client": false, "opencode": false, "a program": true} {
		for _, query := range []string{"", "?workspace=pictures"} {
			h := connectAs(t, name, s.Client, query)
			result := h.succeeds(t, "sandbox", code("from PIL import Image; Image.new('L', (4, 4))"), "Image: http")
			whole := result.StructuredContent
			if !structured {
				whole = result.Meta["glovebox/result"]
			}
			if _, isImage := result.Content[1].(*sdk.ImageContent); !isImage || structured != (result.StructuredContent != nil) {
				t.Errorf("%s at %q got %+v", name, query, result)
			}
			s.Get(t, whole.(map[string]any)["image_url"].(string)).Want(t, http.StatusOK, "PNG")
		}
	}
}

func TestEveryHostCanReadTheDefinitionsWhole(t *testing.T) {
	t.Parallel()
	h := connect(t, servertest.Shared(t).Client, "")
	texts := []string{h.InitializeResult().Instructions}
	for _, tool := range testkit.Must(h.ListTools(t.Context(), nil)).Tools {
		// A list of types would not fit this.
		var schema struct {
			Properties map[string]struct{ Type, Description string }
		}
		if err := json.Unmarshal(testkit.Must(json.Marshal(tool.InputSchema)), &schema); err != nil {
			t.Errorf("%s: %v", tool.Name, err)
		}
		texts = append(texts, tool.Description)
		for name, property := range schema.Properties {
			if texts = append(texts, property.Description); property.Type == "" || property.Type == "null" {
				t.Errorf("%s of %s has the type %q", name, tool.Name, property.Type)
			}
		}
	}
	for _, text := range texts {
		if len(text) > 2048 || strings.Contains(text, "trimmed") {
			t.Errorf("this has %d bytes: %s", len(text), text)
		}
	}
	for line := range strings.Lines(report.Guide()) {
		if !strings.Contains(strings.Join(texts, "\n"), strings.TrimSpace(line)) {
			t.Errorf("the guide to reports has lost %q", line)
		}
	}
}
