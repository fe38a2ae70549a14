package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"glovebox/internal/datasource"
	"glovebox/internal/fault"
)

// view returns the datasource called name. With only one there is nothing to
// choose, and models fill in optional arguments with guesses.
func (w *Workspace) view(name string) (*datasource.View, error) {
	if name == "" || len(w.views) == 1 {
		return w.views[0], nil
	}
	var names []string
	for _, view := range w.views {
		if strings.EqualFold(view.Name(), name) {
			return view, nil
		}
		if view.Name() != "" {
			names = append(names, view.Name())
		}
	}
	return nil, fault.NotFound.Errorf("there is no datasource %.80q; the datasources are %s", name, strings.Join(names, ", "))
}

// viewFor is view, but with no name it goes by the tables that text mentions.
// It refuses to guess between two, as the wrong one would give plausible numbers.
func (w *Workspace) viewFor(ctx context.Context, name, text string) (*datasource.View, error) {
	if name != "" || len(w.views) == 1 {
		return w.view(name)
	}
	var candidates []string
	for _, view := range w.views {
		has, err := view.HasTableIn(ctx, text)
		if err != nil {
			return nil, fmt.Errorf("%w; to use another, give the argument datasource", err)
		}
		if has {
			name, candidates = view.Name(), append(candidates, view.Name())
		}
	}
	if len(candidates) > 1 {
		return nil, fault.Invalid.Errorf("this may mean tables of %s: give the argument datasource. "+
			"To join two datasources, query one first, and join its frame with the other", strings.Join(candidates, " or "))
	}
	return w.view(name)
}

// search ranks the frames and the tables of the datasource called name, or with no name, of them all.
func (w *Workspace) search(ctx context.Context, name, query string) ([]datasource.Match, error) {
	if name != "" || len(w.views) == 1 {
		view, err := w.view(name)
		if err != nil {
			return nil, err
		}
		return view.Search(ctx, w.Frames(), query, maxMatches)
	}
	var all []datasource.Match
	for i, view := range w.views {
		var frames datasource.Frames
		if i == 0 {
			frames = w.Frames()
		}
		matches, err := view.Search(ctx, frames, query, maxMatches)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if frames[match.Table] == "" {
				match.Table += " (in the datasource " + view.Name() + ")"
			}
			all = append(all, match)
		}
	}
	slices.SortStableFunc(all, func(a, b datasource.Match) int { return cmp.Compare(b.Score, a.Score) })
	return all[:min(len(all), maxMatches)], nil
}
