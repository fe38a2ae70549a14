package report

import (
	"path/filepath"
	"testing"
)

func BenchmarkCompile(b *testing.B) {
	builder, _ := setUp(b)
	code := `import { BarChart } from "@/components/charts";
		export default () => <div><h1>Sales</h1><BarChart data={load_dataframe("df_a")} xField="x" yField="y" /></div>;`
	for b.Loop() {
		if _, err := builder.Compile(b.Context(), code); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkCreate(b *testing.B) {
	spec := Spec{Code: readFile(b, filepath.Join(examplesDir, "sales-overview.jsx"))}
	create(b, spec)
	for b.Loop() {
		create(b, spec)
	}
}

// BenchmarkOpen100kRows times a report by the page's own clock, from the start of navigation until its charts are drawn.
func BenchmarkOpen100kRows(b *testing.B) {
	report := create(b, Spec{Code: bigReport})
	var total float64
	for b.Loop() {
		page := open(b, report)
		page.Report().Wait(`document.querySelector(".gb-dots circle") && document.querySelector(".recharts-line-curve")`)
		var elapsed float64
		page.Eval(`performance.now()`, &elapsed)
		total += elapsed
	}
	b.ReportMetric(total/float64(b.N), "ms/open")
}
