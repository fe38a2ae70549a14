package api_test

import (
	"net/http"
	"testing"

	"glovebox/internal/testkit/servertest"
)

// upload returns the id of the file's first frame.
func upload(t *testing.T, c servertest.Client, query string, content any) string {
	t.Helper()
	var reply struct{ Frames []struct{ ID string } }
	c.With("Content-Type", "application/octet-stream").Post(t, "/v1/frames?"+query, content).Want(t, http.StatusCreated).Decode(t, &reply)
	return reply.Frames[0].ID
}

func TestAFramesLife(t *testing.T) {
	c := servertest.Shared(t).As("", t.Name())
	id := upload(t, c, "name=sales.csv&decimal=,&description=Sales", "code;amount\n007;1,5\n008;2,25\n")
	frame := "/v1/frames/" + id
	c.Get(t, "/v1/frames").Want(t, http.StatusOK, id, `"description":"Sales"`, `"rows":2`)
	c.Post(t, "/v1/run", map[string]any{"code": "load_dataframe('df_sales').amount.sum()", "frames": map[string]string{"df_sales": id}}).
		Want(t, http.StatusOK, `"result":3.75`)

	c.Get(t, frame+"?format=csv").Want(t, http.StatusOK, "code,amount", "007,1.5")
	for _, format := range []string{"arrow", "parquet"} {
		again := upload(t, c, "name=copy."+format, c.Get(t, frame+"?format="+format).Want(t, http.StatusOK).Body)
		var rows []struct {
			Code   string
			Amount float64
		}
		if c.Get(t, "/v1/frames/"+again+"?max_rows=1").Want(t, http.StatusOK).Decode(t, &rows); len(rows) != 1 || rows[0].Code != "007" || rows[0].Amount != 1.5 {
			t.Errorf("through %s, the first row is %+v", format, rows)
		}
	}

	c.Do(t, http.MethodDelete, frame, nil).Want(t, http.StatusNoContent)
	c.Get(t, frame).Want(t, http.StatusNotFound)
}

func TestBadFrameRequests(t *testing.T) {
	s := servertest.Shared(t)
	s.Post(t, "/v1/frames", "a\n1").Want(t, http.StatusUnprocessableEntity, "name is required")
	s.Post(t, "/v1/frames?name=a.csv&header_row=top", "a\n1").Want(t, http.StatusUnprocessableEntity, "header_row")
	s.Post(t, "/v1/frames?name=a.csv&delimiter=x", "a\n1").Want(t, http.StatusUnprocessableEntity, "delimiter")
	s.Post(t, "/v1/frames?name=a.csv&separator=;", "a\n1").Want(t, http.StatusCreated)
	s.Post(t, "/v1/frames?name=a.parquet", "PAR1 and no more").Want(t, http.StatusUnprocessableEntity)
	s.With("Content-Type", "multipart/form-data; boundary=x").Post(t, "/v1/frames?name=a.csv", "--x").Want(t, http.StatusUnsupportedMediaType, "--data-binary")
	s.Get(t, "/v1/frames/df_x?format=pickle").Want(t, http.StatusUnprocessableEntity, "unknown format")
}
