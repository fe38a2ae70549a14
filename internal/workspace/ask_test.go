package workspace_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
	"glovebox/internal/workspace"
)

const drawAndWrite = "from PIL import Image\nImage.new('L', (4, 4)).show()\nkept = open('result.txt', 'w').write('first')"

func outline(turns []workspace.Turn) string {
	var words []string
	for _, turn := range turns {
		words = append(words, turn.Kind+":"+turn.Status)
	}
	return strings.Join(words, " ")
}

func TestAChatKeepsItsTurnsAndTheirEvidence(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	uploaded := c.upload("sales.csv", "amount\n1\n2\n", "df_sales")
	first, _ := c.analyze("How much?", modeltest.Use(modeltest.SQL("select sum(amount) as total from sales"), modeltest.Python(drawAndWrite)),
		modeltest.Say("Three, <NA> aside. ![chart](chart-1) [result](result.txt) [data](sales.csv)"))
	if first.FollowUp.Workspace != c.id || len(first.FollowUp.History) > 0 {
		t.Errorf("the follow-up is %+v", first.FollowUp)
	}
	failing, _ := c.question("Fail", modeltest.Use(modeltest.Python("kept += 1")), modeltest.Refuse(http.StatusUnauthorized, "no key"))
	c.Post(t, "/v1/analyses", failing).Want(t, http.StatusServiceUnavailable)
	vague, _ := c.question("A report", modeltest.Say("Which year?"))
	c.Post(t, "/v1/reports/generate", vague).Want(t, http.StatusUnprocessableEntity, `"workspace":"chat 1/ü"`)
	report, script := c.question("2024", modeltest.Use(modeltest.Python("print(kept)")),
		modeltest.Say(`export default () => <h1>Total {load_dataframe("df_1")[0].total}</h1>`))
	c.Post(t, "/v1/reports/generate", report).Want(t, http.StatusCreated, `"turn_id":"turn_`)
	sent := script.Requests()[1]
	if wantText(t, sent.Text(), "How much?", "![chart](chart-1)", "Which year?"); sent.Last() != "6" || strings.Contains(sent.Text(), ": Fail") {
		t.Errorf("the model was sent %s", sent.Text())
	}
	c.Post(t, "/v1/analyses", fields{"question": " ", "workspace": c.id}).Want(t, http.StatusUnprocessableEntity)
	c.Post(t, "/v1/analyses", fields{"question": "Why?", "workspace": c.id, "session_id": first.SessionID}).Want(t, http.StatusUnprocessableEntity)

	w := c.get()
	if got := outline(w.Turns); got != "analysis:ok analysis:failed report:asked report:ok" || !strings.HasSuffix(w.Title, "How much?") {
		t.Fatalf("%q has the turns %s", w.Title, got)
	}
	turn := w.Turns[0]
	if turn.ID != first.TurnID || len(turn.Steps) != 4 || len(turn.Code) != 2 || namesOf(turn.Frames) != "df_1" || turn.Usage.ModelCalls != 2 {
		t.Errorf("the first is %+v", turn)
	}
	wantText(t, turn.Answer, "Three, &lt;NA> aside.", "![chart]("+turn.Images[0].URL+")", "[result]("+turn.Files[0].URL+")", "[data]("+w.Files[0].URL+")")
	c.Get(t, turn.Steps[2].Images[0].URL).Want(t, http.StatusOK, "PNG")
	if failed := w.Turns[1]; !strings.Contains(failed.Error, "no key") || len(failed.Steps) != 3 || w.Turns[2].Answer != "Which year?" || w.Turns[3].Report.Title != "Total 3" {
		t.Errorf("the others are %+v", w.Turns[1:])
	}

	// Nothing that is deleted stands in the way of the next question.
	for _, path := range []string{
		"/v1/frames/" + uploaded.Frames[0].ID, "/v1/assets/" + uploaded.ID, "/v1/assets/" + turn.Images[0].ID,
		"/v1/reports/" + w.Turns[3].Report.ID, "/v1/sessions/" + w.SessionID,
	} {
		c.remove(path)
	}
	last, _ := c.analyze("And now?", modeltest.Use(modeltest.Python("print(load_dataframe('df_1').total[0], open('result.txt').read())")), modeltest.Say("Same."))
	wantText(t, last.Steps[1].Output, "3 first")
	if w = c.get(); namesOf(w.Frames) != "df_1" || len(w.Files) != 1 || len(w.Turns[0].Images) > 0 || w.Turns[3].Report != nil {
		t.Errorf("it has %+v", w)
	}
	wantText(t, w.Turns[0].Answer, "aside. chart [result](")
}

func TestQuestionsWaitTheirTurnUpToTheTenantsLimit(t *testing.T) {
	t.Parallel()
	c, release := newChat(t, nil), make(chan struct{})
	first, firstScript := c.question("First", after(release, modeltest.Use(modeltest.Python("open('late.txt').read()"))), modeltest.Say("The first answer."))
	firstStatus := c.later(first)
	c.awaitModel(firstScript)
	if got := outline(c.get().Turns); got != "analysis:running" {
		t.Errorf("the turns are %s", got)
	}
	c.upload("late.txt", "came meanwhile", "")

	second, secondScript := c.question("Second", modeltest.Say("The second answer."))
	secondStatus := c.queue(second)
	delete(first, "workspace")
	c.Post(t, "/v1/analyses", first).Want(t, http.StatusTooManyRequests, "llm.tenant_questions")
	unrelated, _ := c.question("Unrelated", modeltest.Say("Yes."))
	delete(unrelated, "workspace")
	c.As("backend-key", "unrelated").Post(t, "/v1/analyses", unrelated).Want(t, http.StatusOK)
	close(release)
	if a, b := <-firstStatus, <-secondStatus; a != http.StatusOK || b != http.StatusOK {
		t.Fatalf("the statuses are %d and %d", a, b)
	}
	wantText(t, firstScript.Requests()[1].Last(), "came meanwhile")
	wantText(t, secondScript.Requests()[0].Text(), "The first answer.")
}

func TestAQuestionEndsWithItsClientWorkspaceOrTenant(t *testing.T) {
	t.Parallel()
	c, release := newChat(t, nil), make(chan struct{})
	request, script := c.question("Left", modeltest.Hang)
	stream := c.With("Accept", "text/event-stream").Open(t, http.MethodPost, "/v1/analyses", request)
	c.awaitModel(script)
	stream.Body.Close()
	servertest.Eventually(t, "the turn has failed", func() bool { return strings.Contains(c.get().Turns[0].Error, "stopped") })

	for _, path := range []string{c.path(), "/v1/tenants/" + t.Name()} {
		request, script = c.question(path, after(release, modeltest.Use(modeltest.Python("1"))))
		status := c.later(request)
		c.awaitModel(script)
		waiting := c.queue(request)
		c.remove(path)
		c.put(nil).Want(t, http.StatusCreated)
		if path != c.path() {
			close(release)
		}
		if got, w := <-status, c.get(); got != http.StatusNotFound || <-waiting != got || len(w.Turns) > 0 || w.SessionID != "" {
			t.Errorf("after deleting %s, the question gave %d and left %+v", path, got, w)
		}
	}
}

func TestALongChatSendsItsLatestTurns(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	c.analyze("Draw", modeltest.Use(modeltest.Python(drawAndWrite)), modeltest.Say("The oldest answer."))
	for n := range 3 {
		c.analyze(fmt.Sprint(n), modeltest.Say(fmt.Sprint("Answer ", n, strings.Repeat(".", 25<<10))))
	}
	analysis, script := c.analyze("Again", modeltest.Say("![it](chart-1)"))
	if got := regexp.MustCompile(`oldest|Answer \d`).FindAllString(script.Requests()[0].Text(), -1); fmt.Sprint(got) != "[Answer 1 Answer 2]" || len(analysis.Images) != 1 {
		t.Errorf("the model was sent %q, and the answer has the images %v", got, analysis.Images)
	}
}

var writeFixture = flag.String("write-workspace", "", "a directory under testdata, in which to save a workspace in today's format")

// Each fixture is the directory owners, with one tenant that is named after the fixture.
func TestWorkspacesOfEarlierReleasesOpenWhole(t *testing.T) {
	s := servertest.Shared(t)
	if *writeFixture != "" {
		saveFixture(t, s, *writeFixture)
	}
	fixtures := testkit.Must(filepath.Glob("testdata/format-*"))
	if len(fixtures) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, dir := range fixtures {
		testkit.Must(0, os.CopyFS(filepath.Join(s.DataDir, "owners"), os.DirFS(dir)))
		c := chat{s.As("backend-key", filepath.Base(dir)), t, "chat 1/ü"}
		c.Get(t, "/v1/workspaces").Want(t, http.StatusOK, `"title":"Sales"`, `"datasource":"shop","role":"rep","variables":{"rep":3}`)
		w := c.get()
		if outline(w.Turns) != "analysis:ok report:asked analysis:failed" || namesOf(w.Frames) != "df_sales df_1" || len(w.Files) != 2 {
			t.Fatalf("%s has %+v", dir, w)
		}
		turn := w.Turns[0]
		wantText(t, turn.Answer+turn.Code[0].Code+turn.Steps[1].Output, "![chart]("+s.URL, "from orders", "| 10 |")
		wantText(t, w.Turns[2].Error, "the server stopped")
		c.Get(t, turn.Images[0].URL).Want(t, http.StatusOK, "PNG")
		c.Get(t, turn.Files[0].URL).Want(t, http.StatusOK, "first")

		next, script := c.analyze(dir, modeltest.Use(modeltest.SQL("select sum(amount) + min(n) from orders, df_sales"), modeltest.Python("open('sales.csv').read()")),
			modeltest.Say("![again](chart-1)"))
		wantText(t, script.Requests()[1].Text(), "Which year?", "| 21 |", "n\n1\n2")
		wantText(t, next.Answer, turn.Images[0].ID)
		c.remove(c.path() + "?purge=true")
		c.Get(t, turn.Images[0].URL).Want(t, http.StatusNotFound)
	}
}

// saveFixture copies a chat while its last question is in progress.
func saveFixture(t *testing.T, s *servertest.Server, dir string) {
	c := chat{s.As("backend-key", filepath.Base(dir)), t, "chat 1/ü"}
	c.put(fields{"title": "Sales", "datasource": "shop", "role": "rep", "variables": fields{"rep": 3}}).Want(t, http.StatusCreated)
	c.upload("sales.csv", "n\n1\n2\n", "df_sales")
	first, _ := c.analyze("How much?", modeltest.Use(modeltest.SQL("select sum(amount) from orders"), modeltest.Python(drawAndWrite)), modeltest.Say("Ten. ![chart](chart-1)"))
	c.remove("/v1/sessions/" + first.SessionID) // sessions have fixtures of their own
	request, _ := c.question("A report", modeltest.Say("Which year?"))
	c.Post(t, "/v1/reports/generate", request).Want(t, http.StatusUnprocessableEntity)
	request, script := c.question("2024", modeltest.Hang)
	defer c.With("Accept", "text/event-stream").Open(t, http.MethodPost, "/v1/analyses", request).Body.Close()
	c.awaitModel(script)
	testkit.Must(0, os.CopyFS(dir, os.DirFS(filepath.Join(s.DataDir, "owners"))))
	t.Fatalf("%s is written: run the test again without -write-workspace", dir)
}
