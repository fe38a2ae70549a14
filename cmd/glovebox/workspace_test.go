package main

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/modeltest"
)

func TestAChatGoesOnAfterARestart(t *testing.T) {
	t.Parallel()
	model := modeltest.Start()
	defer model.Close()
	model.Script("Add it up.", modeltest.Use(modeltest.Python("total = load_dataframe('df_sales').amount.sum(); total")), repeatResult("It is %s."))
	model.Script("And half?", modeltest.Use(modeltest.Python("total // 2")), repeatResult("Half is %s."))
	variables := []string{"GLOVEBOX_DATA_DIR=" + t.TempDir(), "GLOVEBOX_LISTEN=" + freeAddress(t, 30), "GLOVEBOX_POOL_SIZE=0"}
	server := serve(t, variables...)

	chat := exec.CommandContext(t.Context(), mcpPython(t), "testdata/mcp/restart.py", server.URL)
	chat.Env, chat.Stderr = append(cleanEnvironment(), "no_proxy=*", "OPENAI_BASE_URL="+model.URL+"/v1"), t.Output()
	goOn, output := testkit.Must(chat.StdinPipe()), bufio.NewReader(testkit.Must(chat.StdoutPipe()))
	stopIf(t, chat.Start())
	if before, _ := output.ReadString('\n'); before != "It is 42.\n" {
		t.Errorf("before the restart: %q", before)
	}
	stopIf(t, server.stop(syscall.SIGTERM))
	server = serve(t, variables...)
	_, _ = io.WriteString(goOn, "\n") // if it has ended, Wait says why
	after, _ := io.ReadAll(output)
	if err := chat.Wait(); err != nil || string(after) != "Result: 42 Result: 7\nResult: 45\nHalf is 21.\n" {
		t.Errorf("after the restart: %q, %v", after, err)
	}
	for _, path := range []string{"/v1/workspaces/official", "/v1/workspaces/framework/files/sales.csv"} {
		server.Get(t, path).Want(t, http.StatusOK)
		server.As("", "another").Get(t, path).Want(t, http.StatusNotFound)
	}

	// The command line joins the same workspace, and saves it as it exits.
	stopIf(t, server.stop(syscall.SIGTERM))
	for _, want := range []string{"43", "44"} {
		host := startMCP(t, t.TempDir(), variables, "--workspace", "official")
		result, err := host.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute_python", Arguments: map[string]any{"code": "total += 1; total"}})
		stopIf(t, err)
		if text := result.Content[0].(*sdk.TextContent).Text; strings.TrimPrefix(text, "Result: ") != want {
			t.Errorf("over stdio: %q, want %s", text, want)
		}
		stopIf(t, host.Close())
	}
}
