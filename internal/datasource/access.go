package datasource

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

// Grant is what an API key is pinned to. The zero Grant may use any datasource under any role.
type Grant struct {
	Role        string
	Variables   map[string]any
	Datasources []string // nil is all
}

// Request is what a caller asks to use.
type Request struct {
	Datasource string // empty for frames alone
	Role       string
	Variables  map[string]any
}

// An identity is a role with the values of its variables. The zero identity has no role.
type identity struct {
	role      *role
	variables map[string]value
}

// A value is a variable as a set of texts, so that 3, "3" and [3] are one value.
type value []string

// maxListItems is well within the parameters that each database takes in a statement.
const maxListItems = 10_000

func (g Grant) covers(datasource string) bool {
	return g.Datasources == nil ||
		slices.ContainsFunc(g.Datasources, func(name string) bool { return strings.EqualFold(name, datasource) })
}

// Caller returns o under the scope of the role and variables that g and r come to.
func (s *Service) Caller(o store.Owner, g Grant, r Request) (store.Caller, error) {
	id, err := s.identify(g, r)
	return store.Caller{Owner: o, Scope: id.scope()}, err
}

// PinnedScope checks g against the configuration. It returns the one scope that
// g is confined to, or none if its requests may choose a role or a variable.
func (s *Service) PinnedScope(g Grant) (store.Scope, error) {
	for _, name := range g.Datasources {
		if s.sources[strings.ToLower(name)] == nil {
			return "", fmt.Errorf("there is no datasource %q%s", name, suggest(name, s.names(Grant{})))
		}
	}
	pinned := s.roles[g.Role]
	switch {
	case g.Role == "" && len(g.Variables) > 0:
		return "", errors.New("variables are pinned without a role")
	case g.Role == "":
		return "", nil
	case pinned == nil:
		return "", fmt.Errorf("there is no role %q", g.Role)
	}
	for name, given := range g.Variables {
		// Left alone, a misspelling would let requests choose the real variable.
		if !slices.Contains(pinned.variables, name) {
			return "", fmt.Errorf("role %s has no variable %q%s", g.Role, name, suggest(name, pinned.variables))
		}
		if _, err := newValue(given); err != nil {
			return "", fmt.Errorf("variable %s: %w", name, err)
		}
	}
	if len(g.Variables) < len(pinned.variables) {
		return "", nil
	}
	id, err := s.identify(g, Request{})
	return id.scope(), err
}

func (s *Service) identify(g Grant, r Request) (identity, error) {
	name := r.Role
	if g.Role != "" {
		if name != "" && name != g.Role {
			return identity{}, fault.Forbidden.Errorf("this key is pinned to the role %s", g.Role)
		}
		name = g.Role
	}
	if name == "" {
		return identity{}, nil
	}
	id := identity{role: s.roles[name], variables: map[string]value{}}
	if id.role == nil {
		return identity{}, fault.Forbidden.Errorf("there is no role %.60q", name)
	}
	for _, variable := range id.role.variables {
		var values []value
		for _, from := range []map[string]any{g.Variables, r.Variables} {
			if given, ok := from[variable]; ok {
				v, err := newValue(given)
				if err != nil {
					return identity{}, fault.Invalid.Errorf("variable %s: %w", variable, err)
				}
				values = append(values, v)
			}
		}
		switch {
		case len(values) == 0:
			return identity{}, fault.Invalid.Errorf("role %s needs the variable %q", name, variable)
		case !slices.Equal(values[0], values[len(values)-1]):
			return identity{}, fault.Forbidden.Errorf("this key is pinned to another value of the variable %s", variable)
		}
		id.variables[variable] = values[0]
	}
	return id, nil
}

// scope is stored with frames and reports, so its form must not change.
func (id identity) scope() store.Scope {
	if id.role == nil {
		return ""
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", id.variables)) // fmt sorts a map's keys
	return store.Scope(fmt.Sprintf("%s:%x", id.role.name, digest[:16]))
}

func newValue(given any) (value, error) {
	items, isList := given.([]any)
	if !isList {
		items = []any{given}
	}
	if len(items) > maxListItems {
		return nil, fmt.Errorf("a list may have at most %d items", maxListItems)
	}
	v := make(value, len(items))
	for i, item := range items {
		switch item := item.(type) {
		case time.Time:
			v[i] = item.Format(time.RFC3339Nano)
		case float64:
			if math.Abs(item) >= 1<<53 { // it may already have been rounded to someone else's id
				return nil, errors.New("send a number this large as a string")
			}
			v[i] = strconv.FormatFloat(item, 'f', -1, 64)
		case string, bool, int, int64, fmt.Stringer:
			v[i] = fmt.Sprint(item)
		default:
			return nil, errors.New("a value is text, a number, a boolean or a list of these")
		}
	}
	slices.Sort(v)
	return slices.Compact(v), nil
}

// ParseVariables reads NAME=VALUE pairs from a command line. A value is text, unless it is a JSON list.
func ParseVariables(pairs []string) (map[string]any, error) {
	variables := map[string]any{}
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, fault.Invalid.Errorf("write a variable as NAME=VALUE, not %q", pair)
		}
		variables[name] = text
		var list []any
		if strings.HasPrefix(text, "[") && json.Unmarshal([]byte(text), &list) == nil {
			variables[name] = list
		}
	}
	return variables, nil
}
