package sdk_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
)

// leftOut are the parts of the API that no client need have, with the reasons.
var leftOut = map[string]string{
	"compiled_code": "it is for debugging the server",
	"notice":        "it says the same of every report, as the clients' comments do",
	"image_url":     "it is the first of image_urls",
	"saved":         "only the command line saves copies",
}

// A tour calls every method of a client, with every option, at a server that only
// takes notes. It returns the field names of each type that the client reads replies into.
type tour func(t *testing.T, url string) (shapes [][]string)

// When this fails, the API has gained or lost something: give it to the client that it names.
func TestClientsAreInStepWithTheAPI(t *testing.T) {
	t.Parallel()
	var api document
	stopIf(t, json.Unmarshal(openAPI(t), &api))

	for name, tour := range map[string]tour{"Go": goTour, "Python": pythonTour} {
		t.Run(name, func(t *testing.T) {
			sent, shapes := api.record(t, tour)
			api.checkOperations(t, sent)
			api.checkRequests(t, sent)
			api.checkReplies(t, shapes)
		})
	}
	// Its options and replies are the document's own types, which the compiler holds it to.
	t.Run("TypeScript", func(t *testing.T) {
		sent, _ := api.record(t, typeScriptTour)
		api.checkOperations(t, sent)
	})
}

func pythonTour(t *testing.T, url string) (shapes [][]string) {
	script := testkit.Must(filepath.Abs("testdata/tour.py"))
	stopIf(t, json.Unmarshal([]byte(run(t, t.TempDir(), withWheel(t), devtool.Path(t, "python"), script, url)), &shapes))
	return shapes
}

func typeScriptTour(t *testing.T, url string) [][]string {
	run(t, app.dir(t), nil, "node", "--input-type=module", "--eval", string(testkit.Must(os.ReadFile("testdata/tour.mjs"))), url)
	return nil
}

type document struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*schema }
}

type operation struct {
	Parameters  []struct{ Name, In string }
	RequestBody message
	Responses   map[string]message
}

type message struct {
	Content map[string]struct{ Schema *schema }
}

type schema struct {
	Ref          string `json:"$ref"`
	Properties   map[string]*schema
	Items        *schema
	AnyOf, OneOf []*schema
}

func (m message) json() *schema { return m.Content["application/json"].Schema }

// operations returns them by method and path.
func (d *document) operations() map[string]operation {
	all := map[string]operation{}
	for route, methods := range d.Paths {
		for method, op := range methods {
			all[strings.ToUpper(method)+" "+route] = op
		}
	}
	return all
}

// record returns the parameters, as "?name", and the fields that a tour sent to each operation.
func (d *document) record(t *testing.T, tour tour) (sent map[string][]string, shapes [][]string) {
	var mu sync.Mutex
	sent = map[string][]string{}
	routes := http.NewServeMux()
	routes.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the API has no %s %s", r.Method, r.URL) })
	for route := range d.operations() {
		routes.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			var fields map[string]any
			_ = json.NewDecoder(r.Body).Decode(&fields) // any other body has none
			sent[route] = slices.AppendSeq(sent[route], maps.Keys(fields))
			for name := range r.URL.Query() {
				sent[route] = append(sent[route], "?"+name)
			}
			w.WriteHeader(http.StatusTeapot)
		})
	}
	server := httptest.NewServer(routes)
	defer server.Close()
	return sent, tour(t, server.URL)
}

func (d *document) checkOperations(t *testing.T, sent map[string][]string) {
	for route := range d.operations() {
		if _, called := sent[route]; !called {
			t.Errorf("nothing calls %s", route)
		}
	}
}

func (d *document) checkRequests(t *testing.T, sent map[string][]string) {
	// Operations that share a body may each have a use for only some of it.
	sentIn := map[string][]string{}
	for route, op := range d.operations() {
		if body := op.RequestBody.json(); body != nil {
			sentIn[body.Ref] = append(sentIn[body.Ref], sent[route]...)
		}
	}
	for route, op := range d.operations() {
		var known []string
		for _, parameter := range op.Parameters {
			if parameter.In == "query" {
				known = append(known, "?"+parameter.Name)
			}
		}
		offered, body := sent[route], op.RequestBody.json()
		if body != nil && body.Ref != "" {
			known = slices.AppendSeq(known, maps.Keys(d.Components.Schemas[path.Base(body.Ref)].Properties))
			offered = sentIn[body.Ref]
		} else if body != nil { // it takes any fields
			known = append(known, slices.DeleteFunc(slices.Clone(offered), func(name string) bool { return name[0] == '?' })...)
		}
		if missing := without(known, offered); len(missing) > 0 {
			t.Errorf("%s is never sent %q", route, missing)
		}
		if unknown := without(sent[route], known); len(unknown) > 0 {
			t.Errorf("%s does not take %q", route, unknown)
		}
	}
}

// checkReplies wants, for each object in a reply, one type that has all of its fields.
func (d *document) checkReplies(t *testing.T, shapes [][]string) {
	objects := map[string]*schema{}
	for route, op := range d.operations() {
		for _, response := range op.Responses {
			if route != "GET /v1/info" && route != "GET /v1/tools" { // these are passed on as JSON
				d.collect(response.json(), objects)
			}
		}
	}
	for name, object := range objects {
		fields := without(slices.Collect(maps.Keys(object.Properties)), []string{"next_cursor"})
		if len(fields) == 1 && object.Properties[fields[0]].Items != nil {
			continue // it only wraps a list
		}
		missing := fields
		for _, shape := range shapes {
			if lacks := without(fields, shape); len(lacks) < len(missing) {
				missing = lacks
			}
		}
		if len(missing) > 0 {
			t.Errorf("the type that is most like %s lacks %q", name, missing)
		}
	}
}

func (d *document) collect(s *schema, objects map[string]*schema) {
	if s == nil {
		return
	}
	if name := path.Base(s.Ref); s.Ref != "" && objects[name] == nil {
		objects[name] = d.Components.Schemas[name]
		d.collect(objects[name], objects)
	}
	for _, part := range slices.Concat(slices.Collect(maps.Values(s.Properties)), s.AnyOf, s.OneOf, []*schema{s.Items}) {
		d.collect(part, objects)
	}
}

// without returns the names that are neither among others nor left out.
func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		return slices.Contains(others, name) || leftOut[name] != ""
	})
}
