package api

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/ingest"
	"glovebox/internal/store"
)

var frameTypes = map[string]string{
	"json":    "application/json",
	"csv":     "text/csv; charset=utf-8",
	"xlsx":    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	"arrow":   "application/vnd.apache.arrow.file",
	"parquet": "application/vnd.apache.parquet",
}

var importParameters = func() map[string]string {
	parameters := ingest.DescribeOptions()
	parameters["name"], parameters["description"] = "The file's name, with its extension.", "What the data is."
	return parameters
}()

var exportParameters = map[string]string{
	"format":   "json (the default: a list of records), csv, xlsx, arrow or parquet.",
	"offset":   "How many rows to skip.",
	"max_rows": "Only this many rows.",
}

type importedFrame struct {
	Name string `json:"name" doc:"A name for code to know it by, such as df_sales."`
	store.Frame
}

type importReply struct {
	Frames   []importedFrame `json:"frames"`
	Warnings []string        `json:"warnings" doc:"The notes of all the frames."`
}

type frameList struct {
	Frames []store.Frame `json:"frames"`
	Continuation
}

func (a *API) frameRoutes() []httpkit.Route {
	return []httpkit.Route{
		{Pattern: "POST /v1/frames", Handle: a.importFrames, Doc: httpkit.Doc{
			ID: "importFrames", Summary: "Import a CSV, TSV, Excel, JSON, JSON Lines, Parquet or Arrow file",
			Request: rawBytes, Response: importReply{}, Status: http.StatusCreated,
			Query: importParameters,
		}},
		{Pattern: "GET /v1/frames", Handle: a.listFrames, Doc: httpkit.Doc{
			ID: "listFrames", Summary: "List frames, newest first", Response: frameList{}, Query: pageParameters,
		}},
		{Pattern: "GET /v1/frames/{id}", Handle: a.exportFrame, Doc: httpkit.Doc{
			ID: "getFrame", Summary: "Download a frame", Response: httpkit.Media("*/*"),
			Query: exportParameters,
			Description: "In xlsx no cell is a formula, and what Excel would change is text: " +
				"numbers of more than 15 digits, dates before March 1900, and times with a zone.",
		}},
		{Pattern: "DELETE /v1/frames/{id}", Handle: a.deleteFrame, Doc: httpkit.Doc{
			ID: "deleteFrame", Summary: "Delete a frame", Status: http.StatusNoContent,
		}},
	}
}

// parseQuery refuses what URL.Query would drop in silence: a misspelt option
// must not become a misread file. A semicolon is a value here, as in separator=;.
func parseQuery(r *http.Request, known map[string]string) (url.Values, error) {
	query, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return nil, fault.Invalid.Errorf("the query can't be read: %w", err)
	}
	for name := range query {
		if known[name] == "" {
			return nil, fault.Invalid.Errorf("unknown parameter %.40q: use %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return query, nil
}

func (a *API) importFrames(w http.ResponseWriter, r *http.Request) error {
	query, err := parseQuery(r, importParameters)
	if err != nil {
		return err
	}
	if query.Get("name") == "" {
		return fault.Invalid.Errorf("name is required: add the file's name, as in ?name=sales.csv")
	}
	if httpkit.MediaType(r) == "multipart/form-data" {
		return httpkit.Refuse(http.StatusUnsupportedMediaType, "send the file itself as the body and not in a form, as curl --data-binary @FILE does")
	}
	options, err := ingest.ParseOptions(query.Get)
	if err != nil {
		return err
	}
	body, err := httpkit.Body(r, a.Engine.Limits().UploadBytes, "limits.upload")
	if err != nil {
		return err
	}
	imported, err := a.Importer.Import(r.Context(), callerOf(r).Owner, query.Get("name"), body, options)
	if err != nil {
		return err
	}
	reply := importReply{Warnings: append([]string{}, imported.Warnings...)}
	for i, frame := range imported.Frames {
		reply.Frames = append(reply.Frames, importedFrame{Name: imported.Names[i], Frame: frame})
	}
	return httpkit.WriteJSON(w, http.StatusCreated, reply)
}

func (a *API) listFrames(w http.ResponseWriter, r *http.Request) error {
	return writeList(w, r, "frames", a.Store.Frames)
}

func (a *API) exportFrame(w http.ResponseWriter, r *http.Request) error {
	query, err := parseQuery(r, exportParameters)
	if err != nil {
		return err
	}
	id, export := r.PathValue("id"), engine.Export{Format: cmp.Or(query.Get("format"), "json")}
	mimeType, known := frameTypes[export.Format]
	if !known {
		return fault.Invalid.Errorf("unknown format %.40q: use json, csv, xlsx, arrow or parquet", export.Format)
	}
	if query.Has("max_rows") {
		if export.MaxRows, err = strconv.Atoi(query.Get("max_rows")); err != nil || export.MaxRows <= 0 {
			return fault.Invalid.Errorf("max_rows must be a positive integer")
		}
	}
	if query.Has("offset") {
		if export.Offset, err = strconv.Atoi(query.Get("offset")); err != nil || export.Offset < 0 {
			return fault.Invalid.Errorf("offset must be a number of rows, from 0")
		}
	}
	file, err := a.openExport(r.Context(), callerOf(r), id, export)
	if fault.KindOf(err) == fault.StorageFull {
		// With no room for the file, the sandbox writes straight to the client.
		describeUntrusted(w, id+"."+export.Format, mimeType)
		return a.Engine.ExportFrame(r.Context(), callerOf(r), id, export, w)
	} else if err != nil {
		return err
	}
	defer file.Close()
	describeUntrusted(w, id+"."+export.Format, mimeType)
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}

// openExport converts to a file first. That way a slow client holds no sandbox,
// and a failure is a problem and not half a table.
func (a *API) openExport(ctx context.Context, c store.Caller, id string, export engine.Export) (io.ReadSeekCloser, error) {
	if export == (engine.Export{Format: "arrow"}) {
		return a.Store.OpenFrame(ctx, c, id)
	}
	staged, err := a.Store.Stage()
	if err != nil {
		return nil, err
	}
	defer staged.Discard()
	if err := a.Engine.ExportFrame(ctx, c, id, export, staged); err != nil {
		return nil, err
	}
	return os.Open(staged.Name())
}

func (a *API) deleteFrame(w http.ResponseWriter, r *http.Request) error {
	return noContent(w, a.Store.DeleteFrame(r.Context(), callerOf(r), r.PathValue("id")))
}
