package httpkit

import (
	"net/http"
	"slices"

	"glovebox/internal/fault"
)

// choices are the routes that have one pattern, those with a When first.
type choices []choice

type choice struct {
	door  *Door
	route *Route
}

func choicesOf(doors []Door) map[string]choices {
	byPattern := map[string]choices{}
	for _, door := range doors {
		for _, route := range door.Routes {
			switch others := byPattern[route.Pattern]; {
			case route.When != nil:
				byPattern[route.Pattern] = slices.Insert(others, 0, choice{&door, &route})
			case len(others) > 0 && others[len(others)-1].route.When == nil:
				panic("two routes have the pattern " + route.Pattern)
			default:
				byPattern[route.Pattern] = append(others, choice{&door, &route})
			}
		}
	}
	return byPattern
}

func (cs choices) pick(r *http.Request) choice {
	for _, c := range cs {
		if c.route.When == nil || c.route.When(r) {
			return c
		}
	}
	return choice{&Door{}, &Route{Pattern: "/", Public: true, Handle: noSuchRoute}}
}

func noSuchRoute(_ http.ResponseWriter, r *http.Request) error {
	return fault.NotFound.Errorf("this listener has no route %.200q", r.URL.Path)
}
