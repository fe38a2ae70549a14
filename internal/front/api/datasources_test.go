package api_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"glovebox/internal/testkit/servertest"
)

func TestDatasourceRoutes(t *testing.T) {
	t.Parallel()
	orders := filepath.Join(t.TempDir(), "orders.csv")
	if err := os.WriteFile(orders, []byte("rep,city,amount,card\n3,Oslo,10,a\n3,Oslo,20,b\n4,Lima,77,c\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := servertest.Start(t, `
		datasources.shop = { files = ["`+orders+`"], max_rows = 100 }
		datasources.other.files = ["`+orders+`"]
		keys.backend.key_env = "BACKEND"
		keys.three = { key_env = "THREE", datasources = ["shop"], role = "rep", variables = { rep = 3 } }
		[roles.rep]
		allow = ["shop.orders.*"]
		deny = ["shop.orders.card"]
		rows = [{ column = "shop.orders.rep", op = "=", variable = "rep" }]`, "BACKEND=backend-key", "THREE=three-key")
	backend, three := s.As("backend-key", ""), s.As("three-key", "")
	const query, total = "/v1/datasources/shop/query", `"sql": "SELECT sum(amount) AS total FROM orders"`

	var frame struct{ ID string }
	backend.Post(t, query, `{`+total+`, "role": "rep", "variables": {"rep": 4}}`).Want(t, http.StatusOK, `"as_of"`, `"kind":"sql"`).Decode(t, &frame)
	backend.Get(t, "/v1/frames/"+frame.ID+"?format=csv").Want(t, http.StatusOK, "77")
	three.Post(t, query, `{`+total+`}`).Want(t, http.StatusOK).Decode(t, &frame)
	three.Get(t, "/v1/frames/"+frame.ID+"?format=csv").Want(t, http.StatusOK, "30")

	backend.Post(t, query, `{`+total+`}`).Want(t, http.StatusForbidden, "under a role")
	backend.Post(t, query, `{`+total+`, "role": "rep"}`).Want(t, http.StatusUnprocessableEntity, "needs the variable")
	backend.Post(t, "/v1/datasources/missing/query", `{`+total+`}`).Want(t, http.StatusNotFound)
	three.Post(t, query, `{`+total+`, "variables": {"rep": 4}}`).Want(t, http.StatusForbidden, "pinned")
	three.Post(t, "/v1/datasources/other/query", `{`+total+`}`).Want(t, http.StatusForbidden)
	three.Post(t, query, `{}`).Want(t, http.StatusUnprocessableEntity, "sql is empty")
	three.Post(t, query, `{"sql": "FROM range(101)"}`).Want(t, http.StatusRequestEntityTooLarge, "max_rows")

	backend.Get(t, "/v1/datasources").Want(t, http.StatusOK, `"other"`, `"needs_role":true`)
	for path, want := range map[string]string{
		"":                         `"name":"shop"`,
		"/shop/tables":             `"dialect":"DuckDB"`,
		"/shop/tables/orders":      `"samples":["Oslo"]`,
		"/shop/search?q=oslo+lima": `"table":"orders"`,
	} {
		told := string(three.Get(t, "/v1/datasources"+path).Want(t, http.StatusOK, want).Body)
		for _, hidden := range []string{"other", "card", "Lima", `"rows":3`} {
			if strings.Contains(told, hidden) {
				t.Errorf("%s tells of %s: %s", path, hidden, told)
			}
		}
	}
	backend.Get(t, "/v1/datasources/shop/tables/orders?role=rep&var=rep=4").Want(t, http.StatusOK, `"samples":["Lima"]`)
}
