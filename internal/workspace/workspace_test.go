package workspace_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
	"glovebox/internal/workspace"
)

func TestAnyTextIsAnIDAndListsPage(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	ids := []string{c.id}
	for _, c.id = range []string{"Chat", "chat", "../../format", "a/files/b", "50% ?#&", "<script>", "ws_1.replica", strings.Repeat("界", 66)} {
		c.put(fields{"title": "Of " + c.id}).Want(t, http.StatusCreated)
		c.put(nil).Want(t, http.StatusOK)
		if w := c.get(); w.ID != c.id || w.Title != "Of "+c.id || !w.Expires.IsZero() {
			t.Errorf("%q came back as %+v", c.id, w)
		}
		ids = append(ids, c.id)
	}
	for _, id := range []string{"%2E%2E", "a%00", "a%0Ab", "%FF", strings.Repeat("a", 201)} {
		c.Do(t, http.MethodPut, "/v1/workspaces/"+id, nil).Want(t, http.StatusUnprocessableEntity, "can't be a workspace's id")
		c.Post(t, "/mcp?workspace="+id, "{}").Want(t, http.StatusUnprocessableEntity)
		c.Get(t, "/v1/workspaces/"+id).Want(t, http.StatusNotFound)
	}
	c.Post(t, "/mcp?workspace=", "{}").Want(t, http.StatusUnprocessableEntity)

	var listed []string
	for cursor := new(""); cursor != nil; {
		var page struct {
			Workspaces []workspace.Summary
			Next       *string `json:"next_cursor"`
		}
		c.Get(t, "/v1/workspaces?limit=4&cursor="+url.QueryEscape(*cursor)).Want(t, http.StatusOK).Decode(t, &page)
		for _, w := range page.Workspaces {
			listed = append(listed, w.ID)
		}
		cursor = page.Next
	}
	if slices.Reverse(ids); !slices.Equal(listed, ids) {
		t.Errorf("listed %q, want %q", listed, ids)
	}
	c.Get(t, "/v1/workspaces?cursor=../x").Want(t, http.StatusUnprocessableEntity, "next_cursor")
}

func TestTenantsAndKeysHaveTheirOwnIDs(t *testing.T) {
	t.Parallel()
	ours := newChat(t, nil)
	ours.upload("secret.txt", "ours", "")
	for _, client := range []servertest.Client{ours.As("backend-key", "neighbour"), ours.As("three-key", t.Name())} {
		theirs := chat{client, t, ours.id}
		theirs.Get(t, theirs.path()).Want(t, http.StatusNotFound)
		theirs.put(nil).Want(t, http.StatusCreated, `"files":[]`)
		theirs.Get(t, theirs.path()+"/files/secret.txt").Want(t, http.StatusNotFound)
		theirs.remove(theirs.path())
	}
	ours.Get(t, ours.path()+"/files/secret.txt").Want(t, http.StatusOK, "ours")
}

func TestARoleNeverChanges(t *testing.T) {
	t.Parallel()
	const total = "select sum(amount) as total from orders"
	rep3 := fields{"role": "rep", "variables": fields{"rep": 3}, "datasource": "shop"}
	c := newChat(t, rep3)
	for query, body := range map[string]fields{
		"&role=boss":              {"role": "boss"},
		"&var=rep=4":              {"variables": fields{"rep": 4}},
		"&var=rep=[3,4]&role=rep": {"role": "rep", "variables": fields{"rep": []int{3, 4}}},
	} {
		c.put(body).Want(t, http.StatusForbidden, "another role")
		body["question"], body["workspace"] = "Why?", c.id
		for _, path := range []string{"/v1/analyses", "/v1/reports/generate", "/v1/tools/show_table" + c.query() + query, "/mcp" + c.query() + query} {
			c.Post(t, path, body).Want(t, http.StatusForbidden, "another role")
		}
	}
	c.put(fields{"datasource": "other"}).Want(t, http.StatusUnprocessableEntity, "is for the datasource shop")
	c.Post(t, "/mcp"+c.query()+"&role=boss;x", "{}").Want(t, http.StatusUnprocessableEntity, "query")

	// Saying the same in other words is no change, and saying nothing drops nothing.
	c.put(fields{"role": "rep", "variables": fields{"rep": []string{"3"}}}).Want(t, http.StatusOK)
	c.put(fields{"role": "", "variables": fields{}}).Want(t, http.StatusOK, `"role":"rep"`, `"variables":{"rep":3}`)
	c.sql(total, "", "| 10 |")
	analysis, script := c.analyze("How much?", modeltest.Use(modeltest.SQL(total)), modeltest.Say("Ten."))
	wantText(t, script.Requests()[1].Last(), "| 10 |")

	// What it holds is of no use to a model under another role, or under none.
	uploaded := c.upload("mine.csv", "a\n1\n", "df_mine")
	for name, settings := range map[string]fields{"boss": {"role": "boss"}, "none": {}} {
		other := chat{c.Client, t, name}
		other.put(settings).Want(t, http.StatusCreated)
		other.put(rep3).Want(t, http.StatusForbidden)
		other.put(fields{"variables": fields{"rep": 3}, "role": "rep"}).Want(t, http.StatusForbidden)
		for _, id := range []string{analysis.Frames[0].ID, uploaded.Frames[0].ID} {
			if status := other.put(fields{"frames": []string{id}}).Status; status != http.StatusNotFound && status != http.StatusForbidden {
				t.Errorf("%s was given the rep's frame: %d", name, status)
			}
		}
	}
	c.python("kept = 1")
	c.Post(t, "/v1/analyses", fields{"question": "Why?", "session_id": c.get().SessionID}).Want(t, http.StatusNotFound)
	c.Post(t, "/v1/workspaces", fields{"variables": fields{"rep": 3}}).Want(t, http.StatusUnprocessableEntity, "give role")

	pinned := chat{c.As("three-key", t.Name()), t, "pinned"}
	pinned.put(fields{"role": "boss"}).Want(t, http.StatusForbidden, "pinned")
	pinned.put(nil).Want(t, http.StatusCreated, `"role":"rep"`)
	pinned.sql(total, "", "| 10 |")
}

func TestCallsAtOnceShareOneSessionAndLoseNothing(t *testing.T) {
	t.Parallel()
	const calls = 4
	c := newChat(t, nil)
	c.upload("log.txt", "", "")
	var all sync.WaitGroup
	for n := range calls {
		all.Go(func() { c.python(fmt.Sprintf("v%d = 1\nwith open('log.txt', 'a') as f: f.write('x')", n)) })
		all.Go(func() { c.sql("select 1 as n", "") })
		all.Go(func() { c.upload(fmt.Sprint(n, ".bin"), "x", "") })
	}
	all.Wait()
	c.python("v0 + v1 + v2 + v3, open('log.txt').read()", `[4,"xxxx"]`)
	if w := c.get(); namesOf(w.Frames) != "df_1 df_2 df_3 df_4" || len(w.Files) != calls+1 {
		t.Errorf("it has %+v", w)
	}
	var list struct{ Sessions []any }
	if c.Get(t, "/v1/sessions").Decode(t, &list); len(list.Sessions) != 1 {
		t.Errorf("the tenant has %d sessions", len(list.Sessions))
	}
}

func TestDeleteTakesUploadsAndKeepsResultsUnlessItPurges(t *testing.T) {
	t.Parallel()
	c := newChat(t, nil)
	var given struct{ Frames []struct{ ID string } }
	c.Post(t, "/v1/frames?name=given.csv", "a\n1\n").Want(t, http.StatusCreated).Decode(t, &given)
	for query, status := range map[string]int{"": http.StatusOK, "?purge=true": http.StatusNotFound} {
		c.put(fields{"frames": []string{given.Frames[0].ID}})
		uploaded := c.upload("sales.csv", "a\n1\n", "df_sales")
		analysis, _ := c.analyze("Draw"+query, modeltest.Use(modeltest.Python(drawAndWrite), modeltest.SQL("select 1")), modeltest.Say("Done."))
		c.remove(c.path() + query)
		for _, path := range []string{"/v1/frames/" + analysis.Frames[0].ID, analysis.Images[0].URL, analysis.Files[0].URL} {
			c.Get(t, path).Want(t, status)
		}
		for _, path := range []string{c.path(), uploaded.URL, "/v1/frames/" + uploaded.Frames[0].ID, "/v1/sessions/" + analysis.SessionID} {
			c.Get(t, path).Want(t, http.StatusNotFound)
		}
		c.Get(t, "/v1/frames/"+given.Frames[0].ID).Want(t, http.StatusOK)
		c.put(nil).Want(t, http.StatusCreated, `"frames":[],"files":[],"turns":[]`)
	}
}

func TestAPurgeTakesWhatTheToolsMade(t *testing.T) {
	t.Parallel()
	c := chat{servertest.Shared(t).As("backend-key", t.Name()), t, ""}
	var first struct{ Workspace string }
	c.Post(t, "/v1/tools/execute_python", fields{"code": drawAndWrite}).Want(t, http.StatusOK).Decode(t, &first)
	c.id = first.Workspace
	c.python(drawAndWrite+"\nkept = open('result.txt', 'w').write('second')", "Captured 1 image")
	c.sql("select 1 as total", "total")
	c.sql("select 2 as total", "total", "takes the place")
	c.call("create_report", fields{"code": `export default () => <h1>Total {load_dataframe("df_total")[0].total}</h1>`}, "/content/")
	c.remove(c.path() + "?purge=true")
	for _, list := range []string{"assets", "frames", "reports"} {
		c.Get(t, "/v1/"+list).Want(t, http.StatusOK, `"`+list+`":[]`)
	}
}

func TestAFullQuotaRefusesBeforeTheModelIsAsked(t *testing.T) {
	t.Parallel()
	c := chat{servertest.Shared(t).As("small-key", ""), t, "full"}
	c.put(nil).Want(t, http.StatusCreated)
	c.upload("a.bin", strings.Repeat("a", 60<<10), "")
	c.send("a.bin", strings.Repeat("b", 60<<10)).Want(t, http.StatusInsufficientStorage, "quota")
	c.Get(t, c.path()+"/files/a.bin").Want(t, http.StatusOK, "aaaa")
	request, script := c.question(strings.Repeat("Why? ", 2<<10)+"Why?", modeltest.Say("Because."))
	c.Post(t, "/v1/analyses", request).Want(t, http.StatusInsufficientStorage, "quota")
	if len(script.Requests()) > 0 {
		t.Error("the model was asked")
	}
	c.remove(c.path() + "/files/a.bin")
	c.Post(t, "/v1/analyses", request).Want(t, http.StatusOK)
}
