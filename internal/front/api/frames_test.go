package api_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path"
	"reflect"
	"strings"
	"testing"

	"glovebox/client"
	"glovebox/internal/testkit"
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
	c.Get(t, frame+"?offset=1").Want(t, http.StatusOK, `[{"code":"008","amount":2.25}]`)
	for _, format := range []string{"arrow", "parquet", "xlsx"} {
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

// tableCase is a line of testdata/tables/cases.jsonl: a file, code, or code that loads the file as df_t.
type tableCase struct {
	ID, CSV, File, Options string
	Request                map[string]any
	Expect                 struct {
		Records, Result any
		Refusal         []string
	}
}

func TestTablesAreTrue(t *testing.T) {
	for line := range bytes.Lines(testkit.Must(os.ReadFile("testdata/tables/cases.jsonl"))) {
		var c tableCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			s := servertest.Shared(t).As("", "tables")
			var got any
			want := c.Expect.Records
			if c.Request == nil {
				got = c.readings(t, s)
			} else {
				if c.CSV != "" {
					c.Request["frames"] = map[string]string{"df_t": upload(t, s, "name=t.csv", c.CSV)}
				}
				var run struct{ Result any }
				s.Post(t, "/v1/run", c.Request).Want(t, http.StatusOK).Decode(t, &run)
				got, want = run.Result, c.Expect.Result
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

// readings returns the file's records. If it may be asked about, they are those of the right choice.
func (c tableCase) readings(t *testing.T, s servertest.Client) (records any) {
	query, content := "name=t.csv&"+c.Options, c.CSV
	if c.File != "" {
		query, content = "name="+path.Base(c.File)+"&"+c.Options, string(testkit.Must(os.ReadFile("testdata/tables/"+path.Base(c.File))))
	}
	var reply struct {
		client.Import
		Choices []client.Choice
		Detail  string
	}
	s.With("Content-Type", "application/octet-stream").Post(t, "/v1/frames?"+query, content).Decode(t, &reply)
	if len(reply.Frames) > 0 {
		s.Get(t, "/v1/frames/"+reply.Frames[0].ID).Decode(t, &records)
		return records
	}
	if len(c.Expect.Refusal) == 0 || !strings.Contains(reply.Detail, c.Expect.Refusal[0]) {
		t.Fatal(reply.Detail)
	}
	for _, choice := range reply.Choices {
		id := upload(t, s, query+"&"+choice.Option+"="+url.QueryEscape(choice.Value), content)
		if s.Get(t, "/v1/frames/"+id).Decode(t, &records); reflect.DeepEqual(records, c.Expect.Records) {
			break
		}
	}
	return records
}

func TestTextStaysTextInAWorkbook(t *testing.T) {
	s := servertest.Shared(t)
	rows := `[{"t":"=1+1","id":9007199254740993,"day":"2024-03-04","n":1.5},{"t":"http://a.example","id":7,"day":"1850-01-01","n":null}]`
	book := s.Get(t, "/v1/frames/"+upload(t, s.As("", ""), "name=a.json", rows)+"?format=xlsx").Want(t, http.StatusOK).Body
	s.Post(t, "/v1/run", map[string]any{
		"code":  "import openpyxl\n' '.join(f'{c.data_type}:{c.value}' for row in openpyxl.load_workbook('a.xlsx').active['A2:D3'] for c in row)",
		"files": []map[string]any{{"name": "a.xlsx", "content_b64": book}},
	}).Want(t, http.StatusOK, "s:=1+1 s:9007199254740993 d:2024-03-04 00:00:00 n:1.5 s:http://a.example n:7 s:1850-01-01 n:None")
}
