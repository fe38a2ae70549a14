package sdk_test

import (
	"testing"

	"glovebox/client"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/servertest"
)

func TestGoSendsARolesTextAsText(t *testing.T) {
	t.Parallel()
	c := client.New(client.Options{URL: servertest.Shared(t).URL, APIKey: key})
	for rows, regions := range map[int64]any{3: []string{"North", "South"}, 2: "North", 0: `["North", "South"]`} {
		role := client.Role{Name: "rep", Variables: map[string]any{"regions": regions}}
		if table := testkit.Must(c.Table(t.Context(), "regional", "sales", role)); *table.Rows != rows {
			t.Errorf("%#v sees %d rows", regions, *table.Rows)
		}
	}
}
