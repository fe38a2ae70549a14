package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit/enginetest"
)

// The verifier's own cases are in testdata/faulty.txtar. These are those of the steps around it.
func TestDiagnosticsQuoteTheirLines(t *testing.T) {
	t.Parallel()
	for _, marked := range []string{
		`export default function R() {
			return <div><p></div>; //! syntax: does not match opening "p"`,
		`// load_dataframe("df_in_a_comment")
		export default () => <p>{load_dataframe("df_order").length}</p>; //! frame: the frames are df_abc123, df_big`,
		`export default () =>
			<p>{load_dataframe("df_abc123").reduce((sum, row) => sum + row.Sales, 0)}</p>; //! field: did you mean "sales"`,
	} {
		source, marks := takeMarks(marked)
		_, err := try(t, Spec{Code: source})
		got := diagnosticsOf(t, err)[:1]
		wantMarked(t, got, marks)
		if got[0].Source != strings.TrimSpace(strings.Split(source, "\n")[1]) {
			t.Errorf("got the line %q", got[0].Source)
		}
	}
}

func TestReportsThatShowNothingAreRefused(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]string{
		"":                              "there is no code",
		`export default () => <p>7</p>`: "never calls load_dataframe",
		`load_dataframe("df_abc123");`:  "defines no component",
		`function R() { load_dataframe("df_abc123"); }`: "shows nothing",
	} {
		if _, err := try(t, Spec{Code: code}); !strings.Contains(diagnosticsOf(t, err).Error(), want) {
			t.Errorf("%q: got %v, want %q", code, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	_, frames := setUp(t)
	b := newBuilder(t, Options{MaxDataBytes: 10_000, RenderTimeout: time.Second})
	attempt := func(code, frame string) error {
		_, err := b.Create(t.Context(), enginetest.Caller, Spec{Code: fmt.Sprintf(code, frames[frame])})
		return err
	}
	// The first is refused for its shape, and the second only as it is written out.
	for _, frame := range []string{"df_big", "df_orders"} {
		err := attempt(`export default () => <p>{load_dataframe(%q).length}</p>`, frame)
		if fault.KindOf(err) != fault.TooLarge || !strings.Contains(diagnosticsOf(t, err).Error(), "aggregate first") {
			t.Errorf("%s: got %v", frame, err)
		}
	}
	err := attempt(`export default () => { load_dataframe(%q); for (;;); }`, "df_abc123")
	if !strings.Contains(diagnosticsOf(t, err).Error(), "endless loop") {
		t.Errorf("got %v", err)
	}
}

func TestTextFromTheSandboxIsBounded(t *testing.T) {
	forged := slices.Repeat(Diagnostics{{Kind: "<b>", Message: "\x1b[2J" + strings.Repeat("x", 1<<20), Line: 99, Source: "forged"}}, 50)
	forged[1].Line, forged[1].Column = 1, 1<<30
	got := diagnosticsOf(t, forged.refuse("real"))
	if text := got.Error(); len(text) > 20_000 || strings.ContainsAny(text, "\x1b") || strings.Contains(text, "forged") {
		t.Errorf("got %.200q", text)
	}
	if got[0].Kind != "render" || got[0].Line != 0 || got[1].Source != "real" {
		t.Errorf("got %+v", got[:2])
	}
}

func TestAReportTakesTheScopeOfItsFrames(t *testing.T) {
	t.Parallel()
	b, frames := setUp(t)
	ctx, owner := t.Context(), enginetest.Caller.Owner
	path, err := b.store.FramePath(ctx, enginetest.Caller, frames["df_abc123"])
	if err != nil {
		t.Fatal(err)
	}
	under := func(scope store.Scope) string {
		staged, err := b.store.Stage()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := staged.WriteString(readFile(t, path)); err != nil {
			t.Fatal(err)
		}
		origin := store.Origin{Kind: "sql", Name: "shop", Text: "select secret_query"}
		frame, err := b.engine.AdoptFrame(ctx, owner, staged, store.Frame{Origin: origin, Lineage: store.Lineage{Scope: scope}})
		if err != nil {
			t.Fatal(err)
		}
		return frame.ID
	}
	north, south := under("north"), under("south")
	both := func(c store.Caller, a, other string) (store.Report, error) {
		code := fmt.Sprintf(`export default () => <p>{load_dataframe(%q).length + load_dataframe(%q).length}</p>`, a, other)
		return b.Create(ctx, c, Spec{Code: code, HideProvenance: true})
	}

	if _, err := both(enginetest.Caller, north, south); fault.KindOf(err) != fault.Forbidden {
		t.Errorf("frames of two scopes: got %v", err)
	}
	southerner := store.Caller{Owner: owner, Scope: "south"}
	if _, err := both(southerner, south, north); diagnosticsOf(t, err)[0].Kind != "frame" {
		t.Errorf("a frame of another scope: got %v", err)
	}
	report, err := both(enginetest.Caller, frames["df_abc123"], north)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := b.store.Report(ctx, southerner, report.ID); fault.KindOf(err) != fault.NotFound {
		t.Errorf("a report of another scope: got %v", err)
	}
	if bytes.Contains(htmlOf(t, report), []byte("secret_query")) {
		t.Error("the file has its SQL, though provenance is off")
	}
}
