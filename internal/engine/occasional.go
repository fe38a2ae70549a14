package engine

import (
	"time"

	"glovebox/internal/guest"
)

// occasionalLife is how long an occasional flavour is kept after code last called for it.
const occasionalLife = 2 * time.Minute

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

func (p *pool) dismiss() {
	p.mu.Lock()
	p.wanted = false
	p.mu.Unlock()
	p.shrink()
	p.engine.sourceFor(p.kind).retire()
}
