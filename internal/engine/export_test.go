package engine

// DismissOccasional does now what the clock would.
func (e *Engine) DismissOccasional() {
	for _, p := range e.allPools() {
		if p.kind.flavour.Occasional {
			p.dismiss()
		}
	}
}
