package cluster

import (
	"errors"
	"net/http"
	"strings"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

// toRun goes by the run's id, which ends in the name of the replica that has it.
func (c *Cluster) toRun(route httpkit.Route) httpkit.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		_, home, _ := strings.Cut(route.Run(r), ".")
		if _, isHop := c.verify(r); isHop || home == "" || home == c.options.Replica {
			return route.Handle(w, r)
		}
		err := c.forward(w, r, home)
		if errors.Is(err, errUnreachable) {
			return fault.NotFound.Errorf("no such run: it was on the replica %.63q, which is gone", home)
		}
		return err
	}
}
