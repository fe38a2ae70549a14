package client_test

import (
	"net/http"
	"strings"
	"testing"

	"glovebox/client"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/modeltest"
)

func TestWorkspaces(t *testing.T) {
	c, ctx := connect(t), t.Context()
	w := testkit.Must(c.OpenWorkspace(ctx, "chat/1?", client.WorkspaceOptions{Title: "Days"}))
	const name, content = "in/50% days.csv", "day\n03/04/2024\n"
	_, err := w.Upload(ctx, name, strings.NewReader(content), client.ImportOptions{})
	choices := wantProblem(t, err, http.StatusUnprocessableEntity, "dayfirst").Choices
	upload := testkit.Must(w.Upload(ctx, name, strings.NewReader(content), client.ImportOptions{Choices: choices[:1]}))
	if upload.Path != name || upload.Frames[0].Name != "df_50_days" || readAll(w.OpenFile(ctx, name)) != content {
		t.Errorf("uploaded %+v", upload)
	}

	model.Script("How many days?", modeltest.Say("One."))
	first := testkit.Must(w.Analyze(ctx, client.Question{Text: "How many days?"}))
	testkit.Must(c.Analyze(ctx, client.Question{Text: "How many days?", Conversation: first.FollowUp}))
	if info := testkit.Must(w.Info(ctx)); len(info.Turns) != 2 || info.Turns[0].ID != first.TurnID || info.Turns[1].Answer != "One." || info.Files[0].Source != "upload" {
		t.Errorf("it has %+v", info)
	}

	other := testkit.Must(c.OpenWorkspace(ctx, "", client.WorkspaceOptions{}))
	if page := testkit.Must(c.ListWorkspaces(ctx, client.Page{})); len(page.Items) != 2 || page.Items[0].ID != other.ID || page.Items[1].Title != "Days" {
		t.Errorf("listed %+v", page)
	}
	for _, err := range []error{w.DeleteFile(ctx, name), w.Purge(ctx), other.Delete(ctx)} {
		if err != nil {
			t.Error(err)
		}
	}
	_, err = w.Info(ctx)
	wantProblem(t, err, http.StatusNotFound, "no workspace")
}
