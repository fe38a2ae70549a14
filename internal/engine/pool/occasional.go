package pool

import (
	"sync"
	"time"

	"glovebox/internal/guest"
)

const (
	// occasionalLife is how long an occasional flavour is kept after code last called for it.
	occasionalLife = 2 * time.Minute
	// A sandbox that is being built misses the end of its lease, which is then repeated after this long.
	endAgain = time.Second
)

// leases keep the pools of occasional flavours filled for a while.
type leases struct {
	length time.Duration

	mu     sync.Mutex
	timers map[Kind]*time.Timer // each ends a lease
}

// Choose returns the first of flavours that is ready, or else the last. No run
// waits for an occasional one: the first that asks only has it started.
func (ps *Pools) Choose(flavours []guest.Flavour, strict bool) guest.Flavour {
	last := len(flavours) - 1
	for _, flavour := range flavours[:last] {
		if ps.renew(Kind{flavour, strict}) {
			return flavour
		}
	}
	return flavours[last]
}

// renew starts or extends a kind's lease, and says whether it is ready.
func (ps *Pools) renew(k Kind) bool {
	l, p := &ps.leases, ps.pool(k)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timers[k] == nil {
		l.timers[k] = time.AfterFunc(l.length, func() { ps.endLease(k) })
	}
	l.timers[k].Reset(l.length)
	p.resize(ps.bounds(k))
	if ps.template(k.Flavour.Template).isUp() {
		return true
	}
	p.refill()
	return false
}

// endLease empties a pool, and ends its template unless another lease needs that.
func (ps *Pools) endLease(k Kind) {
	l := &ps.leases
	l.mu.Lock()
	defer l.mu.Unlock()
	timer := l.timers[k]
	if timer == nil {
		return
	}
	if busy := ps.pool(k).resize(0, 0); busy {
		timer.Reset(endAgain)
		return
	}
	timer.Stop()
	delete(l.timers, k)
	for other := range l.timers {
		if other.Flavour.Template == k.Flavour.Template {
			return
		}
	}
	ps.template(k.Flavour.Template).retire()
}

func (l *leases) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, timer := range l.timers {
		timer.Stop()
	}
	clear(l.timers)
}
