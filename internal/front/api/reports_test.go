package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/browsertest"
	"glovebox/internal/testkit/servertest"
)

const takingsReport = `import { KPI } from "@/components/charts";
export default function Takings() {
	const total = load_dataframe("df_takings").reduce((sum, row) => sum + row.sales, 0);
	return <><h1>Takings</h1><KPI label="Total" value={total} /></>;
}`

const takingsCSV = "month,sales\nJan,1200.5\nFeb,1500\n"

// embedder stands for a customer's site, which runs the manual's snippet. It keeps what the report tells it.
const embedder = `<!doctype html><link rel="icon" href="data:,"><iframe></iframe>
<script>const iframe = document.querySelector("iframe"), report = { url: %q };
onmessage = (event) => { window.told = event.data; };
%s</script>`

func embeddingSnippet() string {
	_, rest, _ := strings.Cut(string(testkit.Must(os.ReadFile("../../../docs/reports.md"))), "```js\n")
	snippet, _, _ := strings.Cut(rest, "```")
	return snippet
}

func TestReports(t *testing.T) {
	t.Parallel()
	host := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, embedder, r.URL.Query().Get("report"), embeddingSnippet())
	})
	site, stranger := httptest.NewServer(host), httptest.NewServer(host)
	defer site.Close()
	defer stranger.Close()
	s := servertest.Start(t, fmt.Sprintf("[reports]\nframe_ancestors = [%q]\nrender_timeout = '3m'", site.URL))

	var uploaded struct{ Frames []struct{ ID string } }
	s.Post(t, "/v1/frames?name=takings.csv", takingsCSV).Want(t, http.StatusCreated).Decode(t, &uploaded)
	frames := map[string]string{"df_takings": uploaded.Frames[0].ID}
	var made struct{ ID, URL string }
	s.Post(t, "/v1/reports", map[string]any{"code": takingsReport, "frames": frames, "locale": "de-CH"}).
		Want(t, http.StatusCreated, frames["df_takings"], "df_takings has 2 rows of sales", `"warnings":[]`).Decode(t, &made)
	path := "/v1/reports/" + made.ID

	t.Run("refusals", func(t *testing.T) {
		s.Post(t, "/v1/reports", map[string]any{"code": "<p>\n</div>"}).Want(t, http.StatusUnprocessableEntity, `"diagnostics":[{"kind":"syntax"`, `"line":2`)
		s.Post(t, "/v1/reports", map[string]any{"code": takingsReport, "theme": "sepia"}).Want(t, http.StatusUnprocessableEntity, "auto, light or dark")
		s.Post(t, "/v1/reports", map[string]any{"code": takingsReport, "locale": "de_DE"}).Want(t, http.StatusUnprocessableEntity, "language tag")
		s.Post(t, "/v1/reports", map[string]any{"code": takingsReport, "time_zone": "Local"}).Want(t, http.StatusUnprocessableEntity, "Europe/Berlin")
		other := s.With("X-Glovebox-Tenant", "other")
		other.Post(t, "/v1/reports", map[string]any{"code": takingsReport, "frames": frames}).Want(t, http.StatusUnprocessableEntity, "no frame")
		other.Get(t, path).Want(t, http.StatusNotFound)
		other.Get(t, "/v1/reports").Want(t, http.StatusOK, `{"reports":[],"next_cursor":null}`)
	})

	t.Run("at its URL, even the shell has no origin", func(t *testing.T) {
		page := browsertest.Open(t, made.URL)
		page.Report().Wait(`/2['’]700\.5/.test(document.body.innerText)`)
		page.WaitText("from the file takings.csv")
		page.Wait(`origin === "null"`)
	})

	t.Run("embedded", func(t *testing.T) {
		query := "/?report=" + strings.NewReplacer("&", "%26").Replace(made.URL)
		page := browsertest.Open(t, site.URL+query)
		report := page.Report()
		report.WaitText("2.700,5")
		report.Wait(`getComputedStyle(document.body).colorScheme === "dark"`)
		page.Wait(`told.theme === "dark" && told.locale === "de-DE" && told.height > 100 && told.height < 500 && iframe.clientHeight === told.height`)

		refused := browsertest.Open(t, stranger.URL+query)
		servertest.Eventually(t, "the browser's refusal", func() bool { return strings.Contains(fmt.Sprint(refused.Errors()), "frame-ancestors") })
	})

	s.Get(t, "/v1/reports").Want(t, http.StatusOK, made.ID, `"title":"Takings"`)
	s.Get(t, path).Want(t, http.StatusOK, `"source":"import { KPI }`, "React.createElement(KPI")
	s.Do(t, http.MethodDelete, path, nil).Want(t, http.StatusNoContent)
	s.Get(t, path).Want(t, http.StatusNotFound)
	s.Get(t, strings.TrimPrefix(made.URL, s.URL)).Want(t, http.StatusNotFound)
}
