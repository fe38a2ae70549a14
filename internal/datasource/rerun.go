package datasource

import (
	"context"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// record returns what Rerun needs to know of a query that read these frames.
func (v *View) record(read []namedFrame) store.Query {
	var q store.Query
	if v.role != nil {
		q.Role, q.Variables = v.role.name, map[string][]string{}
		for name, items := range v.variables {
			q.Variables[name] = items
		}
	}
	if len(read) > 0 {
		q.Frames = Frames{}
	}
	for _, f := range read {
		q.Frames[f.base] = f.frame.ID
	}
	return q
}

// Rerun runs the SQL that made old again, under the same role and variables, on
// the source as it is now. frames take the place of those that it read.
func (s *Service) Rerun(ctx context.Context, o store.Owner, g Grant, old store.Frame, frames Frames) (store.Frame, error) {
	request := Request{Datasource: old.Origin.Name, Role: old.Query.Role, Variables: map[string]any{}}
	for name, items := range old.Query.Variables {
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = item
		}
		request.Variables[name] = list
	}
	if old.Lineage.Scope != "" && old.Query.Role == "" && len(frames) == 0 {
		return store.Frame{}, fault.Invalid.Errorf("an earlier release made it, and kept no record of its role's variables")
	}
	v, err := s.Open(o, g, request)
	if err != nil {
		return store.Frame{}, err
	}
	if old.Query.Role != "" && v.caller.Scope != old.Lineage.Scope {
		return store.Frame{}, fault.Forbidden.Errorf("the role %s no longer takes the variables that it was made with", old.Query.Role)
	}
	v.fresh = true
	result, err := v.Query(ctx, frames, old.Origin.Text, old.Description)
	return result.Frame, err
}
