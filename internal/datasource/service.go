package datasource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Service holds the datasources, the roles, and what has been read from them.
type Service struct {
	sandboxes
	sources map[string]*source // by lower-case name
	roles   map[string]*role

	catalogs  cache[catalog]
	indexes   cache[[]*document]
	described cache[Table]
	plans     cache[[]scan]
	snapshots cache[snapshot]
}

// Info is a datasource as a caller may know it.
type Info struct {
	Name        string `json:"name"`
	Kind        string `json:"kind" enum:"files,sqlite,postgres,mysql"`
	Description string `json:"description,omitempty"`
	NeedsRole   bool   `json:"needs_role"`
}

// New checks the form of o, and reads nothing. See Check.
func New(e *engine.Engine, st *store.Store, o Options) (*Service, error) {
	s := &Service{
		sandboxes: sandboxes{e, st},
		sources:   map[string]*source{},
		roles:     map[string]*role{},
		catalogs:  cache[catalog]{budget: 1024},
		indexes:   cache[[]*document]{budget: 16},
		described: cache[Table]{budget: 4096},
		plans:     cache[[]scan]{budget: 16 << 20, weigh: func(scans []scan) int64 { return int64(4096 + len(fmt.Sprint(scans))) }},
		snapshots: cache[snapshot]{
			budget: 4 << 30,
			// The floor bounds the number of files too.
			weigh: func(s snapshot) int64 { return max(s.size, 256<<10) },
			// A file that can't be removed goes with the store's scratch directory.
			discard: func(s snapshot) { _ = os.Remove(s.path) },
		},
	}
	for _, name := range slices.Sorted(maps.Keys(o.Sources)) {
		src, err := newSource(name, o.Sources[name], s.sandboxes, cmp.Or(o.Logger, slog.New(slog.DiscardHandler)))
		if err == nil && s.sources[strings.ToLower(name)] != nil {
			err = errors.New("another datasource's name differs from it only in case")
		}
		if err != nil {
			return nil, fault.Invalid.Errorf("datasources.%s: %w", name, err)
		}
		s.sources[strings.ToLower(name)] = src
	}
	for _, name := range slices.Sorted(maps.Keys(o.Roles)) {
		r, err := s.newRole(name, o.Roles[name])
		if err != nil {
			return nil, fault.Invalid.Errorf("roles.%s: %w", name, err)
		}
		s.roles[name] = r
	}
	return s, nil
}

// Close removes the snapshots.
func (s *Service) Close() {
	s.catalogs.clear()
	s.indexes.clear()
	s.described.clear()
	s.plans.clear()
	s.snapshots.clear()
	for _, src := range s.sources {
		if f, ok := src.reader.(*files); ok {
			f.imported.clear()
		}
	}
}

// Check holds the roles, descriptions and relations against the real catalogues. A database
// server that is down is only logged: roles are held against every catalogue
// that is read, and one that doesn't fit sees nothing.
func (s *Service) Check(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		err := revealed(s.check(ctx, s.sources[name]))
		if _, down := errors.AsType[connectError](err); err != nil && !down {
			return fault.Invalid.Errorf("datasources.%s: %w", s.sources[name].name, err)
		}
	}
	return nil
}

func (s *Service) check(ctx context.Context, src *source) error {
	if _, err := src.reader.validity(); err != nil {
		return err
	}
	var governing []*role
	for _, name := range slices.Sorted(maps.Keys(s.roles)) {
		if s.roles[name].policies[src] != nil {
			governing = append(governing, s.roles[name])
		}
	}
	if len(governing)+len(src.Descriptions)+len(src.Relations) == 0 {
		return src.askAboutFiles(ctx)
	}
	c, strays, err := src.catalog(ctx, store.Owner{}, src.reader)
	if err != nil {
		return err
	}
	if len(strays) > 0 {
		return fmt.Errorf("descriptions: %q is no table or column", strays[0])
	}
	for _, r := range governing {
		if _, err := r.policies[src].apply(c.tables); err != nil {
			return fmt.Errorf("roles.%s: %w", r.name, err)
		}
	}
	return nil
}

// List returns the datasources that g can use.
func (s *Service) List(g Grant) []Info {
	list := []Info{}
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		src := s.sources[name]
		if r := s.roles[g.Role]; g.covers(name) && (g.Role == "" || r != nil && r.reaches(src)) {
			list = append(list, Info{src.name, src.reader.kind(), src.Description, src.needsRole})
		}
	}
	return list
}

func (s *Service) names(g Grant) []string {
	var names []string
	for _, info := range s.List(g) {
		names = append(names, info.Name)
	}
	return names
}

// Open returns a datasource as r's role sees it.
func (s *Service) Open(o store.Owner, g Grant, r Request) (*View, error) {
	src := s.sources[strings.ToLower(r.Datasource)]
	switch {
	case r.Datasource == "":
	case !g.covers(r.Datasource):
		return nil, fault.Forbidden.Errorf("this key may not use the datasource %.60q", r.Datasource)
	case src == nil:
		return nil, fault.NotFound.Errorf("there is no datasource %.60q%s", r.Datasource, suggest(r.Datasource, s.names(g)))
	}
	id, err := s.identify(g, r)
	if err != nil {
		return nil, err
	}
	v := &View{service: s, caller: store.Caller{Owner: o, Scope: id.scope()}, identity: id, source: src}
	switch {
	case src == nil:
	case id.role == nil && src.needsRole:
		return nil, fault.Forbidden.Errorf("the datasource %s can only be used under a role", src.name)
	case id.role == nil:
		v.reader = src.reader
	case !id.role.reaches(src):
		return nil, fault.Forbidden.Errorf("the role %s allows nothing in the datasource %s", id.role.name, src.name)
	case id.role.logins[src] != nil:
		v.reader = id.role.logins[src]
	default:
		v.reader, v.policy = src.reader, id.role.policies[src]
	}
	return v, nil
}
