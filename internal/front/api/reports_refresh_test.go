package api_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"glovebox/internal/testkit/servertest"
)

func TestRefreshingAReport(t *testing.T) {
	t.Parallel()
	orders := filepath.Join(t.TempDir(), "orders.csv")
	write := func(rows string) {
		if err := os.WriteFile(orders, []byte("rep,amount\n4,77\n"+rows), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("3,10\n")
	s := servertest.Start(t, `
		datasources.shop.files = ["`+orders+`"]
		reports.render_timeout = "3m"
		[roles.rep]
		allow = ["shop.orders.*"]
		rows = [{ column = "shop.orders.rep", op = "=", variable = "rep" }]`)
	type made struct{ ID string }
	var rates struct{ Frames []made }
	s.Post(t, "/v1/frames?name=rates.csv", "rate\n2\n").Want(t, http.StatusCreated).Decode(t, &rates)
	query := func(sql string, frames map[string]string) (frame made) {
		request := map[string]any{"sql": sql, "frames": frames, "role": "rep", "variables": map[string]int{"rep": 3}}
		s.Post(t, "/v1/datasources/shop/query", request).Want(t, http.StatusOK).Decode(t, &frame)
		return frame
	}
	sum := query("select sum(amount) as amount from orders", nil)
	total := query("select amount * rate as total from df_sum, df_rates", map[string]string{"df_sum": sum.ID, "df_rates": rates.Frames[0].ID})
	create := func(frame, title string) (report made) {
		s.Post(t, "/v1/reports", map[string]any{
			"code":   `export default () => <h1>Total {Object.values(load_dataframe("df_t")[0])}</h1>`,
			"frames": map[string]string{"df_t": frame}, "time_zone": "Asia/Tokyo", "show_code": true,
		}).Want(t, http.StatusCreated, title).Decode(t, &report)
		return report
	}
	old := "/v1/reports/" + create(total.ID, `"Total 20"`).ID

	write("3,10\n3,500\n")
	s.Post(t, old+"/refresh", "").Want(t, http.StatusCreated, `"Total 1020"`, "Asia/Tokyo", `"show_code":true`, "rates.csv, and was used as it was")
	s.Get(t, old).Want(t, http.StatusOK, `"Total 20"`)
	s.With("X-Glovebox-Tenant", "other").Post(t, old+"/refresh", "").Want(t, http.StatusNotFound)
	s.With("X-Glovebox-Tenant", "other").Get(t, old+"/export").Want(t, http.StatusNotFound)
	s.Get(t, old+"/export?format=gif").Want(t, http.StatusUnprocessableEntity, "pdf or png")

	s.Do(t, http.MethodDelete, "/v1/frames/"+sum.ID, nil).Want(t, http.StatusNoContent)
	s.Post(t, old+"/refresh", "").Want(t, http.StatusUnprocessableEntity, "df_sum", "has been deleted")
	uploaded := "/v1/reports/" + create(rates.Frames[0].ID, `"Total 2"`).ID
	s.Post(t, uploaded+"/refresh", "").Want(t, http.StatusUnprocessableEntity, "df_t", "is from the file rates.csv")
}
