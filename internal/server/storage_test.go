package server_test

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/servertest"
)

const saveAll = `import pandas as pd
from PIL import Image
open("out.txt", "w").write("x")
display(Image.new("RGB", (2, 2)))
save_dataframe(pd.DataFrame({"n": [1, 2]}), "Two")
`

func wantNothingStored(t *testing.T, c servertest.Client) {
	t.Helper()
	for _, kind := range []string{"frames", "assets", "reports"} {
		c.Get(t, "/v1/"+kind).Want(t, http.StatusOK, `{"`+kind+`":[],"next_cursor":null}`)
	}
}

// The two servers share a data directory, as replicas may.
func TestStorage(t *testing.T) {
	s := servertest.Shared(t)
	// No disk has this much free, so to this one the disk is full.
	full := servertest.Start(t, "storage.min_free = '1000000TiB'", "GLOVEBOX_DATA_DIR="+s.DataDir)

	t.Run("a full disk stops writes and no reads", func(t *testing.T) {
		c, stuck := s.As("", "full"), full.As("", "full")
		var run engine.Execution
		c.Post(t, "/v1/run", map[string]string{"code": saveAll}).Want(t, http.StatusOK).Decode(t, &run)
		owner := store.Caller{Owner: store.Owner{Key: "local", Tenant: "full"}}
		report := testkit.Must(s.Store.PutReport(t.Context(), owner, store.Report{}, strings.NewReader("<p>A report")))

		frame := "/v1/frames/" + run.Frames[0].ID
		stuck.Get(t, frame).Want(t, http.StatusOK, `[{"n":1},{"n":2}]`)
		stuck.Get(t, frame+"?format=arrow").Want(t, http.StatusOK, "ARROW1")
		stuck.Get(t, "/v1/frames/df_none").Want(t, http.StatusNotFound)
		stuck.Get(t, "/v1/reports/"+report.ID).Want(t, http.StatusOK).Decode(t, &report)
		stuck.Get(t, report.URL).Want(t, http.StatusOK, "A report")
		stuck.Post(t, "/v1/frames?name=a.csv", "a\n1\n").Want(t, http.StatusInsufficientStorage, "storage.min_free")
		stuck.Post(t, "/v1/reports", `{"code": "export default () => <p>Hello</p>"}`).Want(t, http.StatusInsufficientStorage, "is full")
		stuck.Do(t, http.MethodDelete, "/v1/tenants/full", nil).Want(t, http.StatusNoContent)
		wantNothingStored(t, stuck)
	})

	t.Run("an upload in progress stores nothing for a deleted tenant", func(t *testing.T) {
		c := s.As("", "leaver")
		conn := connect(t, s)
		fmt.Fprint(conn, "POST /v1/frames?name=a.csv HTTP/1.1\r\nHost: localhost\r\nX-Glovebox-Tenant: leaver\r\n"+
			"Expect: 100-continue\r\nContent-Length: 4\r\nConnection: close\r\n\r\n")
		replies := bufio.NewReader(conn)
		testkit.Must(replies.ReadString('\n')) // the handler has begun to read
		full.Do(t, http.MethodDelete, "/v1/tenants/leaver", nil).Want(t, http.StatusNoContent)
		fmt.Fprint(conn, "a\n1\n")
		readAll(t, replies, "the tenant was deleted")
		wantNothingStored(t, c)
	})

	t.Run("nor does a run", func(t *testing.T) {
		c := s.As("", "runner")
		running := c.With("Accept", "text/event-stream").Open(t, http.MethodPost, "/v1/run", map[string]string{
			"code": "import time; print(flush=True); time.sleep(1); open('late', 'w').write('x')",
		})
		defer running.Body.Close()
		full.Do(t, http.MethodDelete, "/v1/tenants/runner", nil).Want(t, http.StatusNoContent)
		testkit.Must(io.Copy(io.Discard, running.Body))
		wantNothingStored(t, c)
	})

	t.Run("doors whose clients can't delete keep nothing", func(t *testing.T) {
		c := s.As("", "doors")
		code := strings.Replace(saveAll, "save_dataframe(", "saved = save_dataframe(", 1) + "print(saved[:3], len(load_dataframe(saved)))\n"
		c.Post(t, "/v1/sandbox/run", map[string]string{"language": "python3", "code": code}).Want(t, http.StatusOK, "df_ 2")
		c.Post(t, "/run", map[string]string{"code_b64": base64.StdEncoding.EncodeToString([]byte(code + "def main(): return 1"))}).
			Want(t, http.StatusOK, "df_ 2")
		var executor struct {
			ID string `json:"executor_id"`
		}
		c.Post(t, "/python/executor", `{"packages": ["pandas", "PIL"]}`).Want(t, http.StatusCreated).Decode(t, &executor)
		c.Post(t, "/python/executor/"+executor.ID+"/code", map[string]string{"code": code}).Want(t, http.StatusOK, "df_ 2", `"dataframes":{"df_`)
		wantNothingStored(t, c)
	})

	t.Run("a session's files are listed by page, and replaced ones expire", func(t *testing.T) {
		c := s.As("", "appender")
		session := c.Post(t, "/v1/sessions", nil).Want(t, http.StatusCreated).Header.Get("Location")
		for i := range 3 {
			var run engine.Execution
			c.Post(t, session+"/run", `{"code": "with open('log', 'a') as f: f.write('x')"}`).Want(t, http.StatusOK).Decode(t, &run)
			if i == 0 {
				c.Get(t, run.Files[0].URL).Want(t, http.StatusOK)
			}
		}
		c.Do(t, http.MethodDelete, session, nil).Want(t, http.StatusNoContent)
		var page struct {
			Assets     []store.Asset
			NextCursor string `json:"next_cursor"`
		}
		for i, lasts := range []time.Duration{7 * 24 * time.Hour, time.Hour, 7 * 24 * time.Hour} {
			cursor := page.NextCursor
			page.NextCursor = ""
			c.Get(t, "/v1/assets?limit=1&cursor="+url.QueryEscape(cursor)).Want(t, http.StatusOK).Decode(t, &page)
			if a := page.Assets[0]; a.Size != int64(3-i) || time.Until(a.Expires).Round(time.Hour) != lasts || (page.NextCursor == "") != (i == 2) {
				t.Errorf("page %d is %+v", i+1, page)
			}
		}
		for _, query := range []string{"limit=0", "limit=-1", "limit=ten", "limt=1", "cursor=2"} {
			c.Get(t, "/v1/assets?"+query).Want(t, http.StatusUnprocessableEntity)
		}
	})
}

func TestAPersonGetsAPageAtADeadLink(t *testing.T) {
	s := servertest.Start(t, "storage.url_lifetime = '1ms'")
	owner := store.Caller{Owner: store.Owner{Key: "local"}}
	asset := testkit.Must(s.Store.PutAsset(store.WithRequest(t.Context(), store.Request{BaseURL: s.URL}), owner, "a.png", "image/png", strings.NewReader("x")))
	time.Sleep(time.Until(asset.Expires))
	browser := s.With("Accept", "text/html,*/*;q=0.8")
	page := browser.Get(t, asset.URL).Want(t, http.StatusForbidden, "<h1>This link has expired</h1>", asset.Expires.Format("2 January 2006"))
	if got := page.Header.Get("Content-Type"); !strings.HasPrefix(got, "text/html") {
		t.Errorf("the page is %s", got)
	}
	browser.Get(t, asset.URL[:len(asset.URL)-5]).Want(t, http.StatusForbidden, "<h1>This link is not valid</h1>")
	s.Get(t, asset.URL).Want(t, http.StatusForbidden, `"detail":"this URL expired at `+asset.Expires.Format(time.RFC3339))
}
