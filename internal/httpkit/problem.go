package httpkit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"glovebox/internal/fault"
)

// statusClientGone is nginx's status for a client that hung up. Only logs and
// metrics see it.
const statusClientGone = 499

// Problem is an error as RFC 9457 describes it.
type Problem struct {
	Title     string `json:"title"`
	Status    int    `json:"status"`
	Detail    string `json:"detail" doc:"What went wrong, and what to do about it."`
	RequestID string `json:"request_id,omitempty" doc:"Finds the request in the server's log."`
	// Choices are set only on a 422.
	Choices []fault.Choice `json:"choices,omitempty" doc:"The readings of an ambiguous file. Send it again with one of them."`
	// Extra holds further members, such as a report's diagnostics.
	Extra map[string]any `json:"-"`
}

// Refuse returns an error with a status that no fault.Kind stands for.
func Refuse(status int, format string, args ...any) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// WithMember adds a member to the problem that err becomes.
func WithMember(err error, name string, value any) error {
	p := problemOf(err)
	extra := map[string]any{name: value}
	maps.Copy(extra, p.Extra)
	p.Extra = extra
	return p
}

func (p *Problem) Error() string { return p.Detail }

// MarshalJSON puts the extra members beside the standard ones.
func (p *Problem) MarshalJSON() ([]byte, error) {
	members := map[string]any{"type": "about:blank", "title": p.Title, "status": p.Status, "detail": p.Detail}
	if p.RequestID != "" {
		members["request_id"] = p.RequestID
	}
	if len(p.Choices) > 0 {
		members["choices"] = p.Choices
	}
	maps.Copy(members, p.Extra)
	return json.Marshal(members)
}

// WriteProblem sends p as application/problem+json.
func WriteProblem(w http.ResponseWriter, p *Problem) {
	_ = writeJSON(w, p.Status, "application/problem+json", p) // nothing more can be told to a client that can't be written to
}

func problemOf(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		own := *p
		return &own
	}
	if status := statusOf(fault.KindOf(err)); status != http.StatusInternalServerError {
		p := Refuse(status, "%s", err)
		p.Choices = fault.ChoicesOf(err)
		return p
	}
	if errors.Is(err, context.Canceled) {
		return Refuse(http.StatusServiceUnavailable, "the request was cancelled before it finished")
	}
	return Refuse(http.StatusInternalServerError, "%s, under this request's id", fault.Public(err))
}

func statusOf(kind fault.Kind) int {
	switch kind {
	case fault.Invalid:
		return http.StatusUnprocessableEntity
	case fault.Unauthorized:
		return http.StatusUnauthorized
	case fault.Forbidden:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case fault.Conflict:
		return http.StatusConflict
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.Busy:
		return http.StatusTooManyRequests
	case fault.Unavailable:
		return http.StatusServiceUnavailable
	case fault.StorageFull:
		return http.StatusInsufficientStorage
	default:
		return http.StatusInternalServerError
	}
}
