package engine

import (
	"slices"
	"time"

	"glovebox/internal/guest"
)

const (
	// occasionalLife is how long an occasional flavour is kept after code last called for it.
	occasionalLife = 2 * time.Minute
	// A sandbox that is being built misses a dismissal, which is then repeated after this long.
	dismissAgain = time.Second
)

// kindToRun is kindFor, or an occasional flavour that suits the code better and is ready.
// No run waits for one: the first only has it started.
func (e *Engine) kindToRun(r *Request) kind {
	usual := kindFor(r.Language, r.Code, false, r.Policy == Strict)
	if language, ok := runtimes[usual.runtime].(guest.Specialist); ok {
		if flavour, ok := language.Speciality(r.Code); ok {
			if better := (kind{usual.runtime, flavour, usual.strict}); e.pool(better).want() {
				return better
			}
		}
	}
	return usual
}

// want keeps the pool of an occasional flavour filled for a while, and says whether it is ready.
func (p *pool) want() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dismisser == nil {
		p.dismisser = time.AfterFunc(occasionalLife, p.dismiss)
	}
	p.dismisser.Reset(occasionalLife)
	p.wanted = true
	p.target = max(p.target, p.floor())
	if len(p.waiting) > 0 || p.engine.sourceFor(p.kind).isUp() {
		return true
	}
	p.build()
	return false
}

// dismiss empties the pool, and ends its template unless the other policy's pool needs that.
func (p *pool) dismiss() {
	p.mu.Lock()
	p.wanted, p.target = false, 0
	if p.building+p.warming > 0 {
		p.dismisser.Reset(dismissAgain)
	}
	p.mu.Unlock()
	p.shrink()
	if !slices.ContainsFunc(p.engine.allPools(), p.sharesWantedTemplate) {
		p.engine.sourceFor(p.kind).retire()
	}
}

func (p *pool) sharesWantedTemplate(other *pool) bool {
	other.mu.Lock()
	defer other.mu.Unlock()
	return other.wanted && other.kind.runtime == p.kind.runtime && other.kind.flavour.Template == p.kind.flavour.Template
}
