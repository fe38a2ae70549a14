package librechat_test

import (
	"net/http"
	"strings"
	"testing"

	"glovebox/internal/testkit/servertest"
)

// reaches tries every way to a file but deleting it, and fails unless they agree.
func reaches(t *testing.T, c servertest.Client, query string, f file) bool {
	t.Helper()
	ways := []bool{
		strings.Contains(string(c.Get(t, "/download/"+f.path()+"?"+query).Body), "secret"),
		c.Get(t, "/sessions/"+f.Batch+"/objects/"+f.ID+"?"+query).Status == http.StatusOK,
		strings.Contains(string(c.Get(t, "/files/"+f.Batch+"?"+query).Body), f.Name),
		run(t, c, object{"lang": "bash", "code": "cat *", "files": []file{f}}).Stdout == "secret",
	}
	for _, way := range ways {
		if way != ways[0] {
			t.Fatalf("downloading, describing, listing and running disagree: %v", ways)
		}
	}
	return ways[0]
}

func TestWhoReachesAFile(t *testing.T) {
	const adas, agents = "kind=user&id=ada", "kind=agent&id=helper"
	ada, bob, keyed := as(t, "ada"), as(t, "bob"), door(t).With("X-API-Key", apiKey)
	abroad := door(t).As(token(object{"tenant_id": "other"}), "")
	own, shared := upload(t, ada, adas, "own.txt", "secret"), upload(t, ada, agents, "shared.txt", "secret")
	keyedOwn := upload(t, keyed.With("User-Id", "ada"), "", "own.txt", "secret")
	keyedShared := upload(t, keyed.With("User-Id", "ada"), "entity_id=helper", "shared.txt", "secret")
	called := func(f file, kind, id string) file { f.Kind, f.ResourceID = kind, id; return f }

	for name, c := range map[string]struct {
		client servertest.Client
		query  string
		file   file
		want   bool
	}{
		"its user":                        {ada, adas, own, true},
		"another who gives that name":     {bob.With("User-Id", "ada").With("X-Glovebox-Tenant", "legacy:user:ada"), adas, own, false},
		"another who calls it an agent's": {bob, "kind=agent&id=ada", called(own, "agent", "ada"), false},
		"a namesake in another tenant":    {abroad, adas, own, false},
		"the holder of another key":       {keyed.With("X-Glovebox-Tenant", "legacy:user:ada"), adas, own, false},
		"another user of its agent":       {bob, agents, shared, true},
		"a user of another agent":         {bob, "kind=agent&id=other", called(shared, "agent", "other"), false},
		"its agent in another tenant":     {abroad, agents, shared, false},
		"with a key, its user":            {keyed.With("User-Id", "ada"), "", keyedOwn, true},
		"with a key, another":             {keyed.With("User-Id", "bob"), "", keyedOwn, false},
		"with a key, a user of its agent": {keyed.With("User-Id", "bob"), "", keyedShared, true},
	} {
		t.Run(name, func(t *testing.T) {
			if got := reaches(t, c.client, c.query, c.file); got != c.want {
				t.Errorf("got %v", got)
			}
			if !c.want {
				c.client.Do(t, http.MethodDelete, "/files/"+c.file.path()+"?"+c.query, nil).Want(t, http.StatusNotFound)
			}
		})
	}
	keyed.Get(t, "/download/"+keyedOwn.path()+"?kind=user&id=bob").Want(t, http.StatusNotFound)
	made := run(t, ada, object{"lang": "bash", "code": "printf secret > made.txt", "files": []file{shared}}).Files[0]
	if !reaches(t, ada, adas, made) || reaches(t, bob, agents, called(made, "agent", "helper")) {
		t.Error("what a run makes is not its user's alone")
	}
}

func TestDeleting(t *testing.T) {
	c := as(t, "leaver")
	made := run(t, c, object{"lang": "bash", "code": "printf secret | tee one.html > two.html"}).Files
	if header := c.Get(t, "/download/"+made[0].path()).Header; header.Get("Content-Type") != "application/octet-stream" {
		t.Errorf("a browser would show a page with %v", header)
	}
	c.Do(t, http.MethodDelete, "/files/"+made[0].path(), nil).Want(t, http.StatusOK)
	if reaches(t, c, "", made[0]) || !reaches(t, c, "", made[1]) {
		t.Error("the wrong file is gone")
	}
	if got := run(t, c, object{"lang": "bash", "code": "ls", "files": made}); got.Stdout != "two.html\n" || !strings.Contains(got.Stderr, `"one.html" is not in /mnt/data`) {
		t.Errorf("a run that names it gave %+v", got)
	}
	servertest.Shared(t).As("operator", "").Do(t, http.MethodDelete, "/v1/tenants/legacy:user:leaver", nil).Want(t, http.StatusNoContent)
	if reaches(t, c, "", made[1]) {
		t.Error("a file has outlived its user")
	}
}

func TestBadUploads(t *testing.T) {
	c := as(t, "uploader")
	form(t, c, "/upload", "", "../x", "").Want(t, http.StatusBadRequest, "can't name a file")
	form(t, c, "/upload", "kind=user").Want(t, http.StatusBadRequest, "has no file")
	form(t, c, "/upload", "kind=team&id=1", "x", "").Want(t, http.StatusBadRequest, "unknown kind")
	form(t, c, "/upload", "kind=agent", "x", "").Want(t, http.StatusBadRequest, "need its id")
	form(t, c, "/upload", "", "x", strings.Repeat("x", 2<<20)).Want(t, http.StatusInsufficientStorage, "quota")
	form(t, c, "/upload", "", "x", strings.Repeat("x", 4<<20)).Want(t, http.StatusRequestEntityTooLarge, "limits.upload")
	form(t, c, "/upload/batch", "", strings.Repeat("x", 5000), "").Want(t, http.StatusRequestEntityTooLarge, "a name and type")
	form(t, c, "/upload", "kind=agent&id="+strings.Repeat("x", 5000), "x", "").Want(t, http.StatusRequestEntityTooLarge, "the field")
	form(t, c, "/upload/batch", "", "../x", "", "empty", "").Want(t, http.StatusOK, `"message":"partial_success"`, `"succeeded":1,"failed":1`)
	c.Post(t, "/upload", "{}").Want(t, http.StatusUnsupportedMediaType, "multipart/form-data")
	c.With("Content-Type", "multipart/form-data; boundary=b").
		Post(t, "/upload", "--b\r\nContent-Disposition: form-data; name=file; filename=x\r\n\r\nhalf a fi").Want(t, http.StatusBadRequest, "not the multipart form")
	c.Get(t, "/files/short").Want(t, http.StatusNotFound)
}
