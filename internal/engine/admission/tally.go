package admission

import "glovebox/internal/store"

// Tally counts something in all, by key and by tenant.
type Tally struct {
	Total   int
	Keys    map[string]int
	Tenants map[store.Owner]int
}

// NewTally returns a tally of nothing.
func NewTally() Tally { return Tally{Keys: map[string]int{}, Tenants: map[store.Owner]int{}} }

// Add counts n more for o, or fewer.
func (t *Tally) Add(o store.Owner, n int) {
	t.Total += n
	if t.Keys[o.Key] += n; t.Keys[o.Key] == 0 {
		delete(t.Keys, o.Key)
	}
	if t.Tenants[o] += n; t.Tenants[o] == 0 {
		delete(t.Tenants, o)
	}
}

// lead is how many more a has than b: as keys if those differ, and otherwise as tenants.
func (t *Tally) lead(a, b store.Owner) int {
	if a.Key != b.Key {
		return t.Keys[a.Key] - t.Keys[b.Key]
	}
	return t.Tenants[a] - t.Tenants[b]
}
