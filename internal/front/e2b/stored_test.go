package e2b_test

import (
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/servertest"
)

var writeFixture = flag.String("write-snapshot", "", "store a snapshot in this directory, as the fixture of a new format")

// Each directory of testdata/stored has one tenant's snapshot, as a release stored it.
func TestSnapshotsOfEarlierReleasesOpen(t *testing.T) {
	t.Parallel()
	if *writeFixture != "" {
		server, tenant := servertest.Start(t, keySettings+"[limits]\nmax_idle_timeout = '1000000h'", keys...), "stored-"+filepath.Base(*writeFixture)
		control := server.As(key, tenant)
		s := create(t, control, object{"envVars": object{"REGION": "north"}})
		var context struct{ ID string }
		s.With("X-Metadata-By", "me").Post(t, "/files?path=dir/a", "a").Want(t, http.StatusOK)
		s.Post(t, "/contexts", object{"cwd": "dir"}).Want(t, http.StatusOK).Decode(t, &context)
		s.Post(t, "/execute", object{"code": "n = 1", "context_id": context.ID}).Want(t, http.StatusOK)
		control.Post(t, "/sandboxes/"+s.ID+"/snapshots", object{"name": "stored"}).Want(t, http.StatusCreated)
		control.Do(t, http.MethodDelete, "/sandboxes/"+s.ID, nil).Want(t, http.StatusNoContent)
		if err := os.CopyFS(*writeFixture, os.DirFS(filepath.Join(server.DataDir, "owners"))); err != nil {
			t.Fatal(err)
		}
	}
	for _, fixture := range testkit.Must(os.ReadDir("testdata/stored")) {
		if err := os.CopyFS(filepath.Join(servertest.Shared(t).DataDir, "owners"), os.DirFS("testdata/stored/"+fixture.Name())); err != nil {
			t.Fatal(err)
		}
		s := create(t, owner(t, "stored-"+fixture.Name()), object{"templateID": "stored"})
		var contexts []struct{ ID string }
		s.Get(t, "/contexts").Want(t, http.StatusOK).Decode(t, &contexts)
		s.Post(t, "/execute", object{"code": "import os; n, open('a').read(), os.environ['REGION']", "context_id": contexts[len(contexts)-1].ID}).
			Want(t, http.StatusOK, `"text":"(1, 'a', 'north')"`, `"execution_count":2`)
		s.Post(t, "/filesystem.Filesystem/Stat", object{"path": "dir/a"}).Want(t, http.StatusOK, `"metadata":{"by":"me"}`)
	}
}
