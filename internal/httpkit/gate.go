package httpkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"runtime/debug"
	"strings"
	"time"

	"glovebox/internal/budget"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Gate is one listener's policy.
type Gate struct {
	Authenticate Authenticator
	// Relayed says that each request was admitted by another gate, and so no Route.Credential is asked.
	Relayed bool
	Sites   Sites
	Limits  Limits
	Budget  *budget.Budget // may be nil
	Logger  *slog.Logger
	// Observe, if set, is told of every finished request.
	Observe func(pattern string, status int, elapsed time.Duration)
}

// Handler serves the doors' routes.
func (g Gate) Handler(doors ...Door) http.Handler {
	routes := http.NewServeMux()
	for pattern, choices := range choicesOf(doors) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			chosen := choices.pick(r)
			g.serve(w, r, chosen.door, chosen.route)
		})
	}
	unmatched := Route{Pattern: "/", Public: true, Handle: noRoute(routes)}
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { g.serve(w, r, &Door{}, &unmatched) })
	// The mux would redirect to the cleaned path, and the client would repeat its PUT or DELETE there.
	unclean := Route{Pattern: "/", Public: true, Handle: func(_ http.ResponseWriter, r *http.Request) error {
		return fault.Invalid.Errorf(`the path %.200q has a part that is empty, "." or ".."`, r.URL.Path)
	}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// As it was sent, since an escaped part, such as a tenant's name, may hold anything.
		sent := r.URL.EscapedPath()
		if clean := path.Clean(sent); sent != clean && sent != clean+"/" {
			g.serve(w, r, &Door{}, &unclean)
			return
		}
		routes.ServeHTTP(w, r)
	})
}

// noRoute tells a wrong method from a wrong path, as the mux would if its
// replies didn't have to be problems.
func noRoute(routes *http.ServeMux) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			if _, pattern := routes.Handler(&http.Request{Method: method, URL: r.URL, Host: r.Host}); pattern != "/" {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			return noSuchRoute(w, r)
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return Refuse(http.StatusMethodNotAllowed, "%.200q takes %s", r.URL.Path, strings.Join(allowed, " or "))
	}
}

func (g Gate) serve(raw http.ResponseWriter, r *http.Request, door *Door, route *Route) {
	start := time.Now()
	x := &exchange{id: requestID(r), limits: g.Limits, budget: g.Budget}
	ctx, endClaim := g.Budget.Open(context.WithValue(r.Context(), exchangeKey{}, x))
	defer endClaim()
	x.ctx = store.WithRequest(ctx, store.Request{BaseURL: g.Sites.baseURL(r), Began: start})
	r = r.WithContext(x.ctx)
	w := pace(raw, r, g.Limits.StallTimeout)
	defer w.finish()
	w.Header().Set(RequestIDHeader, x.id)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")

	err := g.handle(w, r, x, door, route)
	status, broken := cmp.Or(w.status, http.StatusOK), err != nil && w.status != 0
	if err != nil && !broken {
		status = fail(w, door, x.problem(err))
	}
	if err = cmp.Or(err, x.rendered); errors.Is(err, context.Canceled) && r.Context().Err() != nil {
		status, err = statusClientGone, nil
	}
	g.record(r.Context(), x, route, status, time.Since(start), err)
	if broken {
		panic(http.ErrAbortHandler)
	}
	w.linger()
}

func (g Gate) handle(w http.ResponseWriter, r *http.Request, x *exchange, door *Door, route *Route) (err error) {
	defer func() {
		x.stream.end()                                         // a heartbeat must never outlive its handler
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // a panic's value, never wrapped
			err = Refuse(http.StatusBadGateway, "the reply was cut short")
		} else if cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := g.Sites.checkHost(r, route.Public); err != nil {
		return err
	}
	if !route.Public {
		if err := g.Sites.checkOrigin(r); err != nil {
			return err
		}
	}
	if route.Credential != nil && !g.Relayed {
		x.caller, err = route.Credential(r)
	} else if route.Credential != nil || !route.Public {
		x.caller, err = g.Authenticate(r, door)
	}
	if err != nil {
		return err
	}
	return route.Handle(w, r)
}

func fail(w http.ResponseWriter, door *Door, p *Problem) int {
	w.Header().Del("Content-Disposition")
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	if door.Fail == nil {
		WriteProblem(w, p)
	} else {
		door.Fail(w, p)
	}
	return p.Status
}

// record logs the pattern and not the path, which can hold a file's name or a
// signature. It leaves out the text of a caller's mistake, which can quote its data.
func (g Gate) record(ctx context.Context, x *exchange, route *Route, status int, elapsed time.Duration, err error) {
	if g.Observe != nil {
		g.Observe(route.Pattern, status, elapsed)
	}
	level := slog.LevelInfo
	attrs := append(make([]slog.Attr, 0, 7),
		slog.String("route", route.Pattern), slog.Int("status", status),
		slog.Float64("ms", float64(elapsed.Microseconds())/1000), slog.String("request_id", x.id))
	if x.caller.Key != "" {
		attrs = append(attrs, slog.String("key", x.caller.Key))
	}
	if x.caller.Tenant != "" {
		attrs = append(attrs, slog.String("tenant", x.caller.Tenant))
	}
	switch {
	case route.Probe:
		level = slog.LevelDebug
	case err != nil && problemOf(err).Status >= http.StatusInternalServerError:
		level, attrs = slog.LevelError, append(attrs, slog.String("error", err.Error()))
	}
	g.Logger.LogAttrs(ctx, level, "request", attrs...)
}
