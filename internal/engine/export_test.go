package engine

import "slices"

// DismissOccasional does now, for one policy, what the clock would.
func (e *Engine) DismissOccasional(policy Policy) {
	for _, p := range e.allPools() {
		if p.kind.flavour.Occasional && p.kind.strict == (policy == Strict) {
			p.dismiss()
		}
	}
}

// HasOccasionalTemplate says whether one is up.
func (e *Engine) HasOccasionalTemplate() bool {
	return slices.ContainsFunc(e.allPools(), func(p *pool) bool {
		return p.kind.flavour.Occasional && e.sourceFor(p.kind).isUp()
	})
}
