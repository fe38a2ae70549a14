package e2b

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

const maxContexts = 32

// A codeContext is one interpreter, which starts with its first cell.
type codeContext struct {
	ID       string `json:"id"`
	Language string `json:"language"`
	Cwd      string `json:"cwd"`
}

// defaultContexts take the cells that name only a language.
var defaultContexts = []codeContext{
	{"python", "python", engine.HomeDir},
	{"javascript", "javascript", engine.HomeDir},
	{"typescript", "typescript", engine.HomeDir},
	{"bash", "bash", engine.HomeDir},
}

// defaultContext returns that of a language.
func defaultContext(language string) (codeContext, error) {
	asked, _ := engine.ParseLanguage(cmp.Or(language, "python")) // an unknown one is empty
	for _, c := range defaultContexts {
		if own, _ := engine.ParseLanguage(c.Language); own == asked {
			return c, nil
		}
	}
	return codeContext{}, unsupported("Glovebox has no language %.40q: use python, javascript, typescript or bash", language)
}

// name is the engine's for the interpreter. The first is the session's own, which is waiting already.
func (c codeContext) name() string {
	if c == defaultContexts[0] {
		return ""
	}
	return c.ID
}

func (s *sandbox) contexts() []codeContext { return slices.Concat(defaultContexts, s.Contexts) }

func (s *sandbox) context(id string) (codeContext, error) {
	for _, c := range s.contexts() {
		if c.ID == id {
			return c, nil
		}
	}
	return codeContext{}, fault.NotFound.Errorf("the context %.100q was not found", id)
}

func (s *sandbox) restart(ctx context.Context, c codeContext) error {
	return s.session.Restart(ctx, engine.Language(c.Language), c.name())
}

func (d *door) interpreterRoutes() []httpkit.Route {
	routes := []httpkit.Route{
		d.inside("POST /contexts", createContext),
		d.inside("GET /contexts", listContexts),
		d.inside("POST /contexts/{context}/restart", restartContext),
		d.inside("DELETE /contexts/{context}", deleteContext),
	}
	for i := range routes {
		routes[i].Credential = d.byToken(accessToken, trafficToken)
	}
	return append(routes, d.inside("POST /execute", d.execute))
}

func createContext(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	var request struct{ Language, Cwd string }
	if err := httpkit.ReadLooseJSON(r, &request); err != nil {
		return err
	}
	c, err := defaultContext(request.Language)
	if err != nil {
		return err
	}
	c.ID, c.Cwd = store.NewID(""), absolute(request.Cwd)
	if err := s.setup(c.Cwd, nil).Check(); err != nil {
		return err
	}
	err = s.amend(r.Context(), func(n *note) error {
		if len(n.Contexts) >= maxContexts {
			return fault.Invalid.Errorf("the sandbox has its limit of %d contexts: remove one", maxContexts)
		}
		n.Contexts = append(n.Contexts, c)
		return nil
	})
	if err != nil {
		return err
	}
	return httpkit.WriteJSON(w, http.StatusOK, c)
}

func listContexts(w http.ResponseWriter, _ *http.Request, s *sandbox) error {
	return httpkit.WriteJSON(w, http.StatusOK, s.contexts())
}

func restartContext(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	c, err := s.context(r.PathValue("context"))
	if err != nil {
		return err
	}
	return noContent(w, s.restart(r.Context(), c))
}

// deleteContext only restarts a default one, which the next cell of its language would make again.
func deleteContext(w http.ResponseWriter, r *http.Request, s *sandbox) error {
	c, err := s.context(r.PathValue("context"))
	if err == nil {
		err = s.restart(r.Context(), c)
	}
	if err != nil {
		return err
	}
	return noContent(w, s.amend(r.Context(), func(n *note) error {
		n.Contexts = slices.DeleteFunc(n.Contexts, func(other codeContext) bool { return other == c })
		return nil
	}))
}
