package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"glovebox/internal/fault"
	"glovebox/internal/guest"
)

// Setup is how an interpreter begins. From then on its directory and environment are its code's to change.
type Setup struct {
	Directory string
	Env       map[string]string
}

// Check refuses what no interpreter could begin with.
func (s Setup) Check() error {
	if strings.Contains(s.Directory, "\x00") || len(s.Directory) >= unix.PathMax {
		return fault.Invalid.Errorf("%.100q can't name a directory", s.Directory)
	}
	return checkEnv(s.Env)
}

func checkContext(name string) error {
	if len(name) > maxNameSize || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fault.Invalid.Errorf("%.40q can't name a context", name)
	}
	return nil
}

// follow returns the version that a cell makes of v, which may be nil.
func (v *version) follow(language *guest.Language) *version {
	if v == nil {
		return &version{language: language, cells: 1}
	}
	return &version{language: language, cells: v.cells + 1}
}

// interpreters returns the language of each interpreter that the session could have now, or had at m.
func (r *resident) interpreters(m moment) (all []*guest.Language) {
	byName := map[string]*guest.Language{}
	for _, language := range guest.Languages {
		byName[language.Interpreter().Name] = language.Interpreter()
	}
	for _, versions := range []map[string]*version{r.versions, m.versions} {
		for name, v := range versions {
			byName[name] = v.language
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, byName[name])
	}
	return all
}

// Restart ends one of the session's interpreters, with its variables and any cell that it is
// running. Its next cell starts a new one.
func (s *Session) Restart(ctx context.Context, name Language, contextName string) error {
	found, err := name.lookup()
	if err != nil {
		return err
	}
	language := found.Interpreter().Instance(contextName)
	if r := s.engine.sessions.find(s.info.ID); r != nil {
		if running := r.runningIn.Load(); running != nil && running.Name == language.Name {
			r.interrupt()
		}
	}
	return s.inTurn(ctx, func(ctx context.Context, r *resident) error {
		return r.change(ctx, func() error {
			left := maps.Clone(r.versions)
			delete(r.versions, language.Name)
			delete(r.holders, language.Name)
			r.unpark(left)
			r.box.Kill(language.Session)
			r.measure()
			return nil
		})
	})
}
