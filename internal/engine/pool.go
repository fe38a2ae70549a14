package engine

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// poolFloor is how many sandboxes of a kind that has been used are always waiting.
	poolFloor = 2
	// A pool that has grown goes back to its floor after this long without a miss.
	poolDecay = 30 * time.Second
	// A run that takes longer than this has its sandbox replaced meanwhile.
	refillDelay = 10 * time.Millisecond
)

// pool holds sandboxes of one kind that have run nothing yet. It grows by one with each miss.
type pool struct {
	engine *Engine
	kind   kind

	mu       sync.Mutex
	waiting  []*sandbox
	takers   []taker
	building int
	warming  int
	target   int
	used     bool // the first miss says nothing about demand
	refiller *time.Timer
	shrinker *time.Timer

	// For an occasional flavour.
	wanted    bool
	dismisser *time.Timer
}

type taker struct {
	rank int
	next chan built
}

type built struct {
	box *sandbox
	err error
}

func (e *Engine) pool(k kind) *pool {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.pools[k]
	if p == nil {
		p = &pool{engine: e, kind: k}
		p.target = p.floor()
		p.refiller, p.shrinker = time.AfterFunc(poolDecay, p.refill), time.AfterFunc(poolDecay, p.shrink)
		e.pools[k] = p
	}
	return p
}

func (e *Engine) allPools() []*pool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Values(e.pools))
}

func (p *pool) floor() int {
	switch {
	case !p.engine.options.Warm || p.engine.options.PoolSize < 0 || p.kind.flavour.Occasional && !p.wanted:
		return 0
	case p.kind.runtime == Pyodide: // each holds a whole interpreter of its own
		return 1
	}
	return min(poolFloor, p.engine.options.PoolSize)
}

func (p *pool) ceiling() int {
	if p.floor() < poolFloor {
		return p.floor()
	}
	return p.engine.options.PoolSize
}

func (p *pool) size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.waiting) + p.warming
}

// take returns a sandbox, and whether it was waiting. If callers have to wait,
// those of the lowest rank go first.
func (p *pool) take(ctx context.Context, rank int) (box *sandbox, hit bool, err error) {
	p.mu.Lock()
	box = p.pop()
	if p.used && (box == nil || !box.warmed) {
		p.target = min(p.target+1, p.ceiling())
		p.shrinker.Reset(poolDecay)
	}
	p.used = true
	if box != nil {
		p.refiller.Reset(refillDelay)
		p.mu.Unlock()
		return box, true, nil
	}
	next := make(chan built, 1)
	p.takers = append(p.takers, taker{rank, next})
	slices.SortStableFunc(p.takers, func(a, b taker) int { return a.rank - b.rank })
	p.build()
	p.mu.Unlock()

	select {
	case b := <-next:
		return b.box, false, b.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	p.takers = slices.DeleteFunc(p.takers, func(t taker) bool { return t.next == next })
	p.mu.Unlock()
	if len(next) > 0 {
		if b := <-next; b.err == nil {
			p.putBack(b.box)
		}
	}
	return nil, false, context.Cause(ctx)
}

// pop removes the best sandbox that is waiting: the oldest warm one, or else the oldest.
func (p *pool) pop() *sandbox {
	for len(p.waiting) > 0 {
		i := max(0, slices.IndexFunc(p.waiting, func(b *sandbox) bool { return b.warmed }))
		box := p.waiting[i]
		p.waiting = slices.Delete(p.waiting, i, i+1)
		if box.alive() {
			return box
		}
		p.destroyLater(box)
	}
	return nil
}

func (p *pool) destroyLater(box *sandbox) {
	if !p.engine.spawn(func() { p.engine.destroy(box) }) {
		p.engine.destroy(box)
	}
}

// putBack returns a sandbox that was given nothing.
func (p *pool) putBack(box *sandbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.offer(box)
	p.advance()
}

func (p *pool) offer(box *sandbox) {
	switch {
	case len(p.takers) > 0:
		p.takers[0].next <- built{box: box}
		p.takers = p.takers[1:]
	case p.engine.life.Err() != nil:
		p.destroyLater(box)
	default:
		p.waiting = append(p.waiting, box)
	}
}

func (p *pool) refill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.advance()
}

func (p *pool) advance() {
	p.build()
	p.warm()
}

// build starts what the takers need, on every core, and what the target needs, on one.
func (p *pool) build() {
	for p.building < min(len(p.takers), runtime.GOMAXPROCS(0)+1) || p.building == 0 && len(p.waiting)+p.warming < p.target {
		if !p.engine.spawn(p.buildOne) {
			p.fail(errClosed)
			return
		}
		p.building++
	}
}

func (p *pool) buildOne() {
	box, err := p.engine.newSandbox(p.kind)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.building--
	if err != nil {
		// The next taker tries again, so a broken host is not hammered.
		if p.engine.life.Err() != nil {
			err = errClosed
		} else if len(p.takers) == 0 {
			p.engine.log.Warn("a sandbox could not be built ahead", "template", p.kind.flavour.Template, "error", err)
		}
		p.fail(err)
		return
	}
	p.offer(box)
	p.advance()
}

func (p *pool) fail(err error) {
	for _, taker := range p.takers {
		taker.next <- built{err: err}
	}
	p.takers = nil
}

// warm rehearses one cold sandbox, if a core is spare.
func (p *pool) warm() {
	i := slices.IndexFunc(p.waiting, func(b *sandbox) bool { return !b.warmed })
	running, _ := p.engine.admission.load()
	if i < 0 || p.warming > 0 || p.target == 0 || running >= runtime.GOMAXPROCS(0) {
		return
	}
	box := p.waiting[i]
	if p.engine.spawn(func() { p.warmOne(box) }) {
		p.waiting = slices.Delete(p.waiting, i, i+1)
		p.warming++
	}
}

func (p *pool) warmOne(box *sandbox) {
	err := box.warm()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warming--
	if err != nil {
		p.destroyLater(box)
		return
	}
	p.offer(box)
	p.advance()
}

func (p *pool) shrink() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = p.floor()
	for len(p.waiting) > p.target {
		p.destroyLater(p.waiting[len(p.waiting)-1])
		p.waiting = p.waiting[:len(p.waiting)-1]
	}
}

// drain empties the pool of a closed engine.
func (p *pool) drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refiller.Stop()
	p.shrinker.Stop()
	if p.dismisser != nil {
		p.dismisser.Stop()
	}
	for _, box := range p.waiting {
		p.engine.destroy(box)
	}
	p.waiting = nil
}
