// Package fault classifies the errors that a caller can act on, so that each
// front door can render them in its own protocol. An error without a Kind is
// the service's own failure, and its text is for the log.
package fault

import (
	"errors"
	"fmt"
)

// Kind says what the caller can do about an error.
type Kind int

// The kinds, with the HTTP status that each usually becomes.
const (
	Internal     Kind = iota // 500
	Invalid                  // 422: the input is wrong
	Unauthorized             // 401: no key, or an unknown one
	Forbidden                // 403
	NotFound                 // 404, also for what belongs to someone else
	TooLarge                 // 413: the message names the limit
	Busy                     // 429: try again shortly
	Unavailable              // 503: the service can't do this at present
	StorageFull              // 507: the disk or a storage quota is full
	Conflict                 // 409: it is not in a state for that
)

type classified struct {
	error
	kind Kind
}

func (c classified) Unwrap() error { return c.error }

// Errorf returns an error of kind k whose text may be shown to the caller.
func (k Kind) Errorf(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), k}
}

// Public returns what a caller may be told of err.
func Public(err error) string {
	if KindOf(err) == Internal {
		return "the service failed; its log has the cause"
	}
	return err.Error()
}

// KindOf returns the outermost kind in err's chain.
func KindOf(err error) Kind {
	found, _ := errors.AsType[classified](err)
	return found.kind
}
