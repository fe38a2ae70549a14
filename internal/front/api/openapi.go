package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"glovebox/internal/agent"
	"glovebox/internal/httpkit"
	"glovebox/internal/report"
)

const schemaPrefix = "#/components/schemas/"

const overview = "Runs model-written code in fresh sandboxes. " +
	"An unknown field is an error. Integers are exact at any size, objects keep their order, and lists are never null. " +
	"A refusal is 408 for a body that came too slowly, 413 past a limit on size, 415 for the wrong Content-Type, " +
	"422 for a bad value, 429 when the queue or a quota is full, 503 when the service can't do this at present, " +
	"and 507 when the disk or a storage quota is full. A stream that fails once it has begun ends with an error event."

// openAPIRoute describes routes by the very types that their handlers read and
// write. Requests don't pass through huma, which would decode each body twice.
func openAPIRoute(version string, routes []httpkit.Route) httpkit.Route {
	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(describe(version, routes)) })
	return httpkit.Route{Pattern: "GET /openapi.json", Public: true, Handle: func(w http.ResponseWriter, _ *http.Request) error {
		text, err := document()
		if err != nil {
			return err
		}
		return httpkit.WriteJSON(w, http.StatusOK, json.RawMessage(text))
	}}
}

// OpenAPI returns the document that /openapi.json serves. Of a's fields, it needs only Version and ToolRoutes.
func (a *API) OpenAPI() ([]byte, error) { return json.Marshal(describe(a.Version, a.Door().Routes)) }

// problem has the members that handlers add to an httpkit.Problem.
type problem struct {
	httpkit.Problem
	Diagnostics report.Diagnostics  `json:"diagnostics,omitempty" doc:"The faults in a report's code."`
	Question    string              `json:"question,omitempty" doc:"What the report agent asks back."`
	FollowUp    *agent.Conversation `json:"follow_up,omitempty" doc:"Send it with the reply to that question."`
}

func init() { huma.DefaultArrayNullable = false } // the API's lists are never null

func describe(version string, routes []httpkit.Route) *huma.OpenAPI {
	schemas := huma.NewMapRegistry(schemaPrefix, schemaNamer())
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "Glovebox", Version: version, Description: overview},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}},
		},
		Security: []map[string][]string{{"key": {}}},
	}
	for _, route := range routes {
		if route.Doc.Summary != "" {
			document.AddOperation(operation(schemas, route))
		}
	}
	admitNulls(schemas)
	return document
}

// admitNulls corrects huma, which takes a pointer to a struct for one that is always there.
func admitNulls(schemas huma.Registry) {
	for name, schema := range schemas.Map() {
		t := schemas.TypeFromRef(schemaPrefix + name)
		if t.Kind() != reflect.Struct {
			continue
		}
		for _, field := range reflect.VisibleFields(t) {
			key := field.Tag.Get("json") // with omitempty, it is no property's name: absent, and never null
			if property := schema.Properties[key]; property != nil && property.Ref != "" && field.Type.Kind() == reflect.Pointer {
				schema.Properties[key] = &huma.Schema{Description: property.Description, AnyOf: []*huma.Schema{{Ref: property.Ref}, {Type: "null"}}}
			}
		}
	}
}

func operation(schemas huma.Registry, route httpkit.Route) *huma.Operation {
	doc, text := route.Doc, &huma.Schema{Type: huma.TypeString}
	method, pattern, _ := strings.Cut(strings.ReplaceAll(route.Pattern, "...}", "}"), " ")
	status := cmp.Or(doc.Status, http.StatusOK)
	success := &huma.Response{Description: http.StatusText(status), Content: content(schemas, doc.Response)}
	if doc.Streams {
		success.Content["text/event-stream"] = &huma.MediaType{Schema: text}
	}
	refusal := map[string]*huma.MediaType{"application/problem+json": content(schemas, problem{})["application/json"]}
	op := &huma.Operation{
		OperationID: doc.ID, Summary: doc.Summary, Description: doc.Description, Method: method, Path: pattern,
		Responses: map[string]*huma.Response{
			strconv.Itoa(status): success,
			"default":            {Description: "The service refused the request, or failed.", Content: refusal},
		},
	}
	if doc.Accepted != nil {
		op.Responses["202"] = &huma.Response{Description: http.StatusText(http.StatusAccepted), Content: content(schemas, doc.Accepted)}
	}
	if doc.Request != nil {
		op.RequestBody = &huma.RequestBody{Required: true, Content: content(schemas, doc.Request)}
	}
	for segment := range strings.SplitSeq(pattern, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "path", Required: true, Schema: text})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Query)) {
		op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "query", Description: doc.Query[name], Schema: text})
	}
	op.Parameters = append(op.Parameters, &huma.Param{Name: httpkit.TenantHeader, In: "header", Description: "Divides what the key owns.", Schema: text})
	return op
}

func content(schemas huma.Registry, body any) map[string]*huma.MediaType {
	switch body := body.(type) {
	case nil:
		return nil
	case httpkit.OneOf:
		either := &huma.Schema{}
		for _, form := range body {
			either.OneOf = append(either.OneOf, schemas.Schema(reflect.TypeOf(form), true, ""))
		}
		return map[string]*huma.MediaType{"application/json": {Schema: either}}
	case httpkit.Media:
		return map[string]*huma.MediaType{string(body): {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
	default:
		return map[string]*huma.MediaType{"application/json": {Schema: schemas.Schema(reflect.TypeOf(body), true, "")}}
	}
}

// schemaNamer names a schema after its type, and adds the package where two types share a name.
func schemaNamer() func(reflect.Type, string) string {
	holders := map[string]reflect.Type{}
	return func(t reflect.Type, hint string) string {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		name := huma.DefaultSchemaNamer(t, hint)
		if holder, taken := holders[name]; taken && holder != t {
			owner := path.Base(t.PkgPath())
			return strings.ToUpper(owner[:1]) + owner[1:] + name
		}
		holders[name] = t
		return name
	}
}
