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

// A fault is marked in a report's source by a comment on its line: "//! kind: text of the message or suggestion".
var faultyReports = map[string]string{
	"syntax": `export default function R() {
		return <div><p></div>; //! syntax: does not match opening "p"`,

	"imports and frames": `import fs from "fs"; //! import: unknown import "fs"
		import { TrendUp, Users } from "lucide-react"; //! import: did you mean "TrendingUp"
		// load_dataframe("df_in_a_comment")
		const text = "load_dataframe('df_in_a_string')";
		const a = load_dataframe("df_order"); //! frame: the frames are df_abc123, df_big
		const b = load_dataframe("df_" + text); //! frame: computed
		const c = require("child_process"); //! import: only import statements
		export default () => <p>load_dataframe("df_in_text")</p>;`,

	"exports": `import { XAxis } from "@/components/charts"; //! import: import { XAxis } from "recharts"
		import { CardBody } from "@/components/ui/card"; //! import: no export "CardBody"
		export default () => <CardBody><XAxis data={load_dataframe("df_abc123")} /></CardBody>;`,

	"fields": `import { BarChart, DataTable, PieChart } from "@/components/charts";
		import * as R from "recharts";
		export default function Report() {
			const data = load_dataframe("df_abc123");
			return <>
				<BarChart data={data} xField="month" yField="sale" /> //! field: no column "sale"; the columns are month, sales
				<BarChart data={data} xField="sales" yField="month" /> //! field: holds no numbers
				<PieChart data={data} /> //! field: needs xField and yField
				<DataTable data={data} columns={["Month"]} /> //! field: did you mean "month"
				<R.LineChart data={data} width={300} height={200}>
					<R.Line dataKey="total" /> //! field: no column "total"
				</R.LineChart>
			</>;
		}`,

	"an exception behind a tab": `import { Tabs, TabsContent } from "@/components/ui/tabs";
		function Detail({ row }: { row: any }) {
			const value = row.amount; //! field: no column "amount"
			return <p>{value.toFixed(2)}</p>; //! exception: reading 'toFixed'
		}
		export default () => <Tabs defaultValue="a"><TabsContent value="b"><Detail row={load_dataframe("df_abc123")[0]} /></TabsContent></Tabs>;`,

	"an exception after loading": `export default function R() {
			const [rows, setRows] = useState(null);
			useEffect(() => { load_dataframe("df_abc123").then((loaded) => setTimeout(setRows, 5000, loaded)); }, []);
			return rows ? <Card /> : <p>Loading</p>; //! exception: import { Card } from "@/components/ui"
		}`,

	"a total that is no number": `export default () =>
		<p>{load_dataframe("df_abc123").reduce((sum, row) => sum + row.Sales, 0)}</p>; //! field: did you mean "sales"`,

	"a total that would be zero": `import { type LucideProps, LucideIcon } from "lucide-react";
		export default () => load_dataframe("df_abc123").map((row) => <p key={row.id}>
			{row.amount ?? row.sales ?? 0}
			{Number(row.Sales) || 0} //! field: did you mean "sales"
		</p>);`,

	"a tile that would be a dash": `import { KPI } from "@/components/charts";
		export default () => <KPI value={load_dataframe("df_abc123").reduce((sum, row) => sum + row.sale, 0)} />; //! field: no column "sale"`,
}

func TestDiagnostics(t *testing.T) {
	t.Parallel()
	for name, marked := range faultyReports {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lines := strings.Split(marked, "\n")
			want := map[int]string{}
			for i, line := range lines {
				if code, mark, found := strings.Cut(line, " //! "); found {
					lines[i], want[i+1] = code, mark
				}
			}
			_, err := try(t, Spec{Code: strings.Join(lines, "\n")})
			got := diagnosticsOf(t, err)
			for line, mark := range want {
				kind, text, _ := strings.Cut(mark, ": ")
				if !slices.ContainsFunc(got, func(d Diagnostic) bool {
					return d.Line == line && d.Kind == kind && strings.Contains(d.Message+d.Suggestion, text) && d.Source == strings.TrimSpace(lines[line-1])
				}) {
					t.Errorf("line %d lacks %q in:\n%v", line, mark, got)
				}
			}
			if name != "syntax" && len(got) != len(want) {
				t.Errorf("got %d diagnostics, want %d:\n%v", len(got), len(want), got)
			}
		})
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
