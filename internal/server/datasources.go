package server

import (
	"context"
	"fmt"
	"slices"

	"glovebox/internal/datasource"
)

// checkRoles refuses to start with a role or a pinned key that names what isn't
// there, and confines each pinned key to its scope.
func (s *Server) checkRoles() (err error) {
	s.options.Keys = slices.Clone(s.options.Keys)
	for i, key := range s.options.Keys {
		if s.options.Keys[i].Scope, err = s.Datasources.PinnedScope(datasource.Grant(key.Grant)); err != nil {
			return fmt.Errorf("keys.%s: %w", key.Name, err)
		}
	}
	return s.Datasources.Check(context.Background())
}
