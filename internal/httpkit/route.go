// Package httpkit is what the front doors share: keys and tenants, the checks
// that keep web pages out, limits on bodies and on slow clients, problems and
// event streams.
//
// A protocol is a Door, which is a list of Routes. A Gate serves some doors on
// one listener. Handlers return errors, and the gate renders them.
package httpkit

import (
	"bytes"
	"encoding/json"
	"net/http"
)

// Handler serves a request. An error that it returns before it has written
// anything becomes the reply, with the status of its fault.Kind. One that it
// returns later breaks the connection, so that half a reply can't pass for a
// whole one.
type Handler func(w http.ResponseWriter, r *http.Request) error

// Route is one operation of a protocol.
type Route struct {
	// Pattern is as for http.ServeMux: "POST /v1/sessions/{id}/run".
	Pattern string
	Handle  Handler
	// Public routes need no key and have no Caller. They change nothing, and
	// serve only what is signed or is the same for everyone.
	Public bool
	// Credential, if set, says who made the request, in place of a key. Such a route may
	// be Public, to be open to web pages too.
	Credential func(r *http.Request) (Caller, error)
	// When, if set, picks this route's requests from those of another that has its pattern.
	When func(r *http.Request) bool
	// Probe marks a route that machines poll, which is logged at debug level.
	Probe bool
	// Session, if set, finds the id of the session that the request is for, so
	// that the request can be sent to the replica that has it.
	Session func(r *http.Request) string
	// Run does the same for the id of a background run. Where it finds one, Session is not asked.
	Run func(r *http.Request) string
	// LetsSleep says that the route doesn't wake its session.
	LetsSleep bool
	// Doc describes the route in the OpenAPI document, if it has a Summary.
	Doc Doc
}

// SessionInPath is a Route.Session for patterns with an {id}.
func SessionInPath(r *http.Request) string { return r.PathValue("id") }

// PeekJSON is for a Route.Session that looks in the body. It leaves the body to be
// read again, and its faults for the handler to find.
func PeekJSON(r *http.Request, v any) {
	if text, _ := PeekBody(r); AdmitJSON(r, text, v) == nil {
		_ = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), v)
	}
}

// Doc is what the OpenAPI document says of a route.
type Doc struct {
	ID      string // the operation's name in generated clients
	Summary string
	// Description has what the summary and the fields leave unsaid.
	Description string
	// Request and Response are values of the bodies' types, or a Media.
	Request, Response any
	Status            int               // of success; zero is 200
	Query             map[string]string // parameters, with their descriptions
	Streams           bool              // it also answers with text/event-stream
	Accepted          any               // the body of a 202, if it can answer with that too
}

// OneOf stands in a Doc for a body that has one of these types.
type OneOf []any

// Media stands in a Doc for a body of raw bytes, by its media type.
type Media string

// Door is one protocol.
type Door struct {
	// Name is what a listener's list of routes calls it.
	Name   string
	Routes []Route
	// KeyHeader is a header that may hold the key, besides Authorization.
	KeyHeader string
	// Fail renders an error in the protocol's own way. Nil is WriteProblem.
	Fail func(w http.ResponseWriter, p *Problem)
}

// Wrap adapts a handler that renders its own errors.
func Wrap(h http.Handler) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		h.ServeHTTP(w, r)
		return nil
	}
}
