package engine

import "glovebox/internal/guest"

// runtimes are the languages that have sandboxes of their own.
var runtimes = map[Language]guest.Language{
	Python:  guest.Python{},
	Node:    guest.Node{},
	Pyodide: guest.Pyodide{},
}

// runtime returns the language whose sandboxes run l.
func (l Language) runtime() Language {
	switch l {
	case "":
		return Python
	case TypeScript:
		return Node
	default:
		return l
	}
}

// kind is what makes waiting sandboxes interchangeable. They are already
// confined, so the policy is part of it.
type kind struct {
	runtime Language
	flavour guest.Flavour
	strict  bool
}

func kindFor(language Language, code string, session, strict bool) kind {
	k := kind{runtime: language.runtime(), strict: strict}
	if implementation, ok := runtimes[k.runtime]; ok {
		k.flavour = implementation.Flavour(code, session)
	}
	return k
}
