//go:build firefox

package report

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"glovebox/internal/testkit/devtool"
)

// witness goes before a report's code. It tells the embedding page what the frame shows, so Firefox needs no driver.
const witness = `if (globalThis.gloveboxLoad) setInterval(() => top.postMessage({
	text: document.body.innerText, marks: document.querySelectorAll(%q).length,
}, "*"), 200);
`

const firefoxEmbedder = `<!doctype html><iframe src="/report" width="1200" height="4000"></iframe>
<script>onmessage = ({ data }) => "marks" in data && fetch("/seen", { method: "POST", body: JSON.stringify(data) });</script>`

// firefoxSettings send all but loopback to a port that nothing listens on.
const firefoxSettings = `user_pref("network.proxy.type", 1);
user_pref("network.proxy.socks", "127.0.0.1");
user_pref("network.proxy.socks_port", 1);
user_pref("network.proxy.socks_remote_dns", true);
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
`

func TestExamplesInFirefox(t *testing.T) {
	for name, want := range examples {
		t.Run(name, func(t *testing.T) {
			code := fmt.Sprintf(witness, want.marks) + readFile(t, filepath.Join(examplesDir, name))
			waitInFirefox(t, htmlOf(t, create(t, Spec{Code: code})), want.text, want.count)
		})
	}
	t.Run("in another time zone", func(t *testing.T) {
		spec := Spec{Code: fmt.Sprintf(witness, ".gb-kpi") + readFile(t, "testdata/reader.jsx"), TimeZone: "America/New_York"}
		waitInFirefox(t, htmlOf(t, create(t, spec)), "January 300, by the clock 700, last at 31/01/2024, 22:00:00", 4)
	})
}

func waitInFirefox(t *testing.T, html []byte, text string, marks int) {
	t.Helper()
	type view struct {
		Text  string
		Marks int
	}
	views := make(chan view, 1)
	b, _ := setUp(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var seen view
		switch {
		case r.URL.Path == "/report":
			w.Header().Set("Content-Security-Policy", b.ServingPolicy())
			_, _ = w.Write(html)
		case r.URL.Path != "/seen":
			fmt.Fprint(w, firefoxEmbedder)
		case json.NewDecoder(r.Body).Decode(&seen) == nil && len(views) == 0:
			views <- seen
		}
	}))
	t.Cleanup(site.Close)

	profile := t.TempDir()
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o600); err != nil {
		t.Fatal(err)
	}
	firefox := exec.CommandContext(t.Context(), devtool.Path(t, "firefox"), "--headless", "--no-remote", "--profile", profile, site.URL)
	firefox.Env = append(os.Environ(), "HOME="+profile, "TZ=Asia/Tokyo")
	if err := firefox.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = firefox.Wait() })

	var last view
	for deadline := time.After(2 * time.Minute); !strings.Contains(last.Text, text) || last.Marks != marks; {
		select {
		case last = <-views:
		case <-deadline:
			t.Fatalf("Firefox shows %d marks, want %d and %q in:\n%s", last.Marks, marks, text, last.Text)
		}
	}
	if strings.Contains(last.Text, "ran into an error") {
		t.Errorf("Firefox shows:\n%s", last.Text)
	}
}
