package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"glovebox/client"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
)

const key = "a-key-for-the-go-client"

var model *modeltest.Server

func TestMain(m *testing.M) {
	model = modeltest.Start()
	sales := testkit.Must(filepath.Abs("testdata/sales.csv"))
	servertest.Configure(fmt.Sprintf("[datasources.shop]\nfiles = [%q]\n%s", sales, model.Config()), "GLOVEBOX_API_KEY="+key)
	servertest.Main(m, model.Close)
}

// connect returns a client that is a tenant of its own on the shared server.
func connect(t *testing.T) *client.Client {
	t.Parallel()
	return client.New(client.Options{URL: servertest.Shared(t).URL + "/", APIKey: key, Tenant: t.Name()})
}

func readAll(content io.ReadCloser, err error) string {
	defer testkit.Must(content, err).Close()
	return string(testkit.Must(io.ReadAll(content)))
}

func wantProblem(t *testing.T, err error, status int, text string) client.Problem {
	t.Helper()
	problem, ok := errors.AsType[*client.Problem](err)
	if !ok || problem.Status != status || !strings.Contains(problem.Error(), text) {
		t.Fatalf("got %v, want %d with %q", err, status, text)
	}
	return *problem
}

func TestRunDecodesExactResults(t *testing.T) {
	c := connect(t)
	for code, r := range map[string]client.Request{
		"def main(n): return n ** 30": {Arguments: map[string]any{"n": 10}},
		"def main(): return 10 ** 30": {Arguments: map[string]any{}},
		"n ** 30":                     {Variables: map[string]any{"n": 10}},
		"10n ** 30n":                  {Sandbox: client.Sandbox{Language: "js"}},
	} {
		r.Code = code
		var result any
		if err := testkit.Must(c.Run(t.Context(), r)).Decode(&result); err != nil || fmt.Sprint(result) != "1"+strings.Repeat("0", 30) {
			t.Errorf("%s gave %v, %v", code, result, err)
		}
	}
}

func TestAFailureOfTheCodeIsAResult(t *testing.T) {
	c := connect(t)
	run := testkit.Must(c.Run(t.Context(), client.Request{Code: "print('before')\n{}['key']"}))
	if err := run.Decode(new(any)); run.Stdout != "before\n" || fmt.Sprint(err) != "line 2: KeyError: 'key'" {
		t.Errorf("got %+v, %v", run, err)
	}
	if run := testkit.Must(c.Run(t.Context(), client.Request{Code: "while True: pass", Timeout: time.Microsecond})); run.Status != client.StatusTimeout {
		t.Errorf("a tiny timeout gave %s", run.Status)
	}
	nothing := client.Sandbox{AllowedImports: []string{}}
	if run := testkit.Must(c.Run(t.Context(), client.Request{Code: "import os", Sandbox: nothing})); run.Err() == nil {
		t.Error("an empty list of imports was taken for no list")
	}
	_, err := c.Run(t.Context(), client.Request{Code: "1", Sandbox: client.Sandbox{Language: "cobol"}, Stdout: io.Discard})
	wantProblem(t, err, http.StatusUnprocessableEntity, "cobol")
}

func TestImagesAndFiles(t *testing.T) {
	c, ctx := connect(t), t.Context()
	var streamed []client.Asset
	var stderr bytes.Buffer
	run := testkit.Must(c.Run(ctx, client.Request{
		Code:   "import sys\nfrom PIL import Image\nprint(open('out', 'w').write(open('in').read() * 2), file=sys.stderr)\nImage.new('RGB', (4, 4))",
		Files:  []client.InputFile{{Name: "in", Content: []byte("ab")}},
		Inline: true, Stderr: &stderr, OnImage: func(image client.Asset) { streamed = append(streamed, image) },
	}))
	if len(streamed) != 1 || len(run.Files) != 1 || string(run.Files[0].Content) != "abab" || stderr.String() != "4\n" {
		t.Fatalf("got %+v, and streamed %v and %q", run, streamed, &stderr)
	}
	image := testkit.Must(c.Asset(ctx, streamed[0].ID))
	if !strings.HasPrefix(readAll(c.Download(ctx, image.URL)), "\x89PNG") {
		t.Error("the image is no PNG")
	}
	first := testkit.Must(c.ListAssets(ctx, client.Page{Limit: 1}))
	rest := testkit.Must(c.ListAssets(ctx, client.Page{Cursor: first.NextCursor}))
	if len(first.Items) != 1 || first.Items[0].Name != "out" || len(rest.Items) != 1 || rest.Items[0].ID != image.ID || rest.NextCursor != "" {
		t.Errorf("the pages are %+v and %+v", first, rest)
	}
	if left := time.Until(streamed[0].ExpiresAt); left.Round(time.Hour) != 7*24*time.Hour {
		t.Errorf("the image's URL has %s left", left)
	}
	if err := c.DeleteTenant(ctx, t.Name()); err != nil {
		t.Fatal(err)
	}
	wantProblem(t, c.DeleteAsset(ctx, image.ID), http.StatusNotFound, image.ID)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestUndo(t *testing.T) {
	c, ctx := connect(t), t.Context()
	session := testkit.Must(c.NewSession(ctx, client.SessionOptions{}))
	run := func(s *client.Session, code string) *client.Execution {
		return testkit.Must(s.Run(ctx, client.Request{Code: code, Atomic: true}))
	}
	run(session, "n = 1; open('f', 'w').write('abc'); numbers = (i for i in [])")
	checkpoint := testkit.Must(session.Checkpoint(ctx))
	run(session, "n = 2")
	run(session, "n = 3; 1 / 0")
	branch := testkit.Must(session.Branch(ctx))
	if got := run(branch, "n"); string(got.Result) != "2" || !slices.Equal(got.Lost, []string{"numbers"}) {
		t.Errorf("the branch gave %+v", got)
	}
	if err := errors.Join(session.Rollback(ctx, checkpoint.ID), session.Sleep(ctx), branch.Close(ctx)); err != nil {
		t.Fatal(err)
	}
	for range 2 { // describing doesn't wake it
		if state := testkit.Must(session.Info(ctx)).State; state != "asleep" {
			t.Errorf("it is %s", state)
		}
	}
	if got := testkit.Must(session.Variables(ctx, "")); !slices.Equal(got, []client.Variable{{Name: "n", Type: "int", Summary: "1"}}) {
		t.Errorf("the variables are %+v", got)
	}
	if got := testkit.Must(session.Files(ctx)); len(got) != 1 || got[0].Path != "f" || got[0].Size != 3 || got[0].Modified.IsZero() {
		t.Errorf("the files are %+v", got)
	}
	if got := testkit.Must(session.Checkpoints(ctx)); len(got) != 1 || got[0].ID != checkpoint.ID {
		t.Errorf("the checkpoints are %+v", got)
	}
	if err := session.DeleteCheckpoint(ctx, checkpoint.ID); err != nil {
		t.Error(err)
	}
	wantProblem(t, session.Rollback(ctx, checkpoint.ID), http.StatusNotFound, "no checkpoint")
	if err := session.Close(ctx); err != nil {
		t.Error(err)
	}
}

func TestSession(t *testing.T) {
	c, ctx := connect(t), t.Context()
	session := testkit.Must(c.NewSession(ctx, client.SessionOptions{IdleTimeout: time.Hour}))
	const name = "a dir/née #1?.txt"
	if err := session.PutFile(ctx, name, strings.NewReader("abc")); err != nil {
		t.Fatal(err)
	}

	// Only output that arrives while the code runs can stop it.
	interrupt := writerFunc(func(p []byte) (int, error) { return len(p), session.Interrupt(ctx) })
	code := "import time\ntext = open(name).read()\nprint('waiting', end='', flush=True)\ntime.sleep(600)"
	if run := testkit.Must(session.Run(ctx, client.Request{Code: code, Variables: map[string]any{"name": name}, Stdout: interrupt})); run.Status != client.StatusInterrupted {
		t.Fatalf("got %+v", run)
	}
	testkit.Must(c.Session(session.ID).Run(ctx, client.Request{Code: "with open(name, 'w') as f: f.write(text.upper())"}))
	if got := readAll(session.OpenFile(ctx, name)); got != "ABC" {
		t.Errorf("the file holds %q", got)
	}
	if listed := testkit.Must(c.Sessions(ctx)); len(listed) != 1 || !reflect.DeepEqual(listed[0], *testkit.Must(session.Info(ctx))) || listed[0].Language != "python" {
		t.Errorf("listed %v", listed)
	}
	_, err := c.ForTenant("other").Session(session.ID).Info(ctx)
	wantProblem(t, err, http.StatusNotFound, session.ID)

	if err := errors.Join(session.DeleteFile(ctx, name), session.Close(ctx), session.Close(ctx)); err != nil {
		t.Fatal(err)
	}
	_, err = session.Run(ctx, client.Request{Code: "1"})
	wantProblem(t, err, http.StatusNotFound, session.ID)
}

func TestCancellingStopsAStream(t *testing.T) {
	c := connect(t)
	ctx, cancel := context.WithCancel(t.Context())
	stop := writerFunc(func(p []byte) (int, error) { cancel(); return len(p), nil })
	_, err := c.Run(ctx, client.Request{Code: "import time\nprint('a', flush=True)\ntime.sleep(600)", Stdout: stop})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestFrames(t *testing.T) {
	c, ctx := connect(t), t.Context()
	const file = "day;amount\n03/04/2024;1,5\n05/06/2024;2,25\n"
	if vague := testkit.Must(c.ImportFile(ctx, "sales.csv", strings.NewReader(file), client.ImportOptions{})); len(vague.Warnings) == 0 {
		t.Error("ambiguous dates gave no warning")
	}
	sales := testkit.Must(c.ImportFile(ctx, "sales.csv", strings.NewReader(file), client.ImportOptions{DayFirst: new(true), Decimal: ","})).Frames[0]
	run := testkit.Must(c.Run(ctx, client.Request{
		Code:   "s = load_dataframe('df_sales')\nsave_dataframe([{'month': s.day[0].month, 'total': s.amount.sum()}], 'Total')",
		Frames: map[string]string{sales.Name: sales.ID},
	}))
	if err := run.Err(); err != nil {
		t.Fatal(err)
	}
	if got := readAll(c.OpenFrame(ctx, run.Frames[0].ID, client.JSON)); strings.TrimSpace(got) != `[{"month":4,"total":3.75}]` {
		t.Errorf("the frame is %s", got)
	}
	if err := c.DeleteFrame(ctx, sales.ID); err != nil {
		t.Fatal(err)
	}
	_, err := c.OpenFrame(ctx, sales.ID, client.CSV)
	wantProblem(t, err, http.StatusNotFound, sales.ID)
}

func TestRepliesOfAProxy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept") == "text/event-stream" {
			fmt.Fprint(w, ":\n\nevent: stdout\ndata: {\"text\": \"a\"}\n\n")
			return
		}
		w.Header().Set("Retry-After", "7")
		http.Error(w, "no upstream", http.StatusServiceUnavailable)
	}))
	defer proxy.Close()
	c := client.New(client.Options{URL: proxy.URL})

	_, err := c.Run(t.Context(), client.Request{})
	if problem := wantProblem(t, err, http.StatusServiceUnavailable, "no upstream"); problem.RetryAfter != 7*time.Second {
		t.Errorf("RetryAfter is %v", problem.RetryAfter)
	}
	if _, err := c.Run(t.Context(), client.Request{Stdout: io.Discard}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a stream that was cut gave %v", err)
	}
}
