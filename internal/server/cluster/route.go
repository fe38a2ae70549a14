package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

const (
	// maxHops allows for a session that moves while a request is on its way to it.
	maxHops = 4
	// lookAgainAfter is the pause between tries at a replica that takes no connection.
	lookAgainAfter = 100 * time.Millisecond
)

// A Locator names the other replica that has a session awake, if one has. If none has
// and take is set, the session stays with this replica until release is called.
type Locator func(ctx context.Context, c store.Caller, id string, take bool) (replica string, release func())

// Route returns doors that pass a request to the replica that has its session.
func (c *Cluster) Route(doors []httpkit.Door, locate Locator) []httpkit.Door {
	if c.options.Replica == "" {
		return doors
	}
	doors = slices.Clone(doors)
	for i := range doors {
		doors[i].Routes = slices.Clone(doors[i].Routes)
		for j, route := range doors[i].Routes {
			if route.Run != nil {
				doors[i].Routes[j].Handle = c.toRun(route)
			}
			if route.Session == nil {
				continue
			}
			byRun := doors[i].Routes[j].Handle
			doors[i].Routes[j].Handle = func(w http.ResponseWriter, r *http.Request) error {
				if route.Run != nil && route.Run(r) != "" {
					return byRun(w, r)
				}
				id := route.Session(r)
				if before, _ := c.verify(r); before.Hops >= maxHops || !store.IsSessionID(id) {
					return route.Handle(w, r)
				}
				return c.toSession(w, r, route, id, locate)
			}
		}
	}
	return doors
}

// toSession outwaits a holder that is stopping, or that has died and whose lease has yet to run out.
func (c *Cluster) toSession(w http.ResponseWriter, r *http.Request, route httpkit.Route, id string, locate Locator) error {
	ctx := r.Context()
	r.Body = io.NopCloser(r.Body) // a hop that can't connect would close it
	for deadline := time.Now().Add(2 * store.HolderTimeout); ; {
		holder, release := locate(ctx, httpkit.CallerOf(ctx).Caller, id, !route.LetsSleep)
		if holder == "" {
			defer release()
			return route.Handle(w, r)
		}
		switch err := c.forward(w, r, holder); {
		case !errors.Is(err, errUnreachable):
			return err
		case route.LetsSleep:
			return route.Handle(w, r)
		case time.Now().After(deadline):
			return fault.Unavailable.Errorf("the replica %q has this session, and can't be reached: try again", holder)
		}
		select {
		case <-time.After(lookAgainAfter):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
