package pool

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// A pool that has grown goes back to its floor after this long without a miss.
	shrinkAfter = 30 * time.Second
	// A run that takes longer than this has its sandbox replaced meanwhile.
	refillDelay = 10 * time.Millisecond
)

// A maker is what a pool needs of the things that it keeps.
type maker[T any] struct {
	build   func() (T, error)
	warm    func(T) error
	alive   func(T) bool
	destroy func(T)
	// background runs work in another goroutine, or says why it won't.
	background func(work func()) error
	// cores returns how many there are, and whether one has no run to serve.
	cores func() (all int, spare bool)
}

// pool holds things of one kind that nobody has used. It has floor of them
// waiting, and one more with each miss, up to ceiling.
type pool[T any] struct {
	maker[T]

	mu             sync.Mutex
	floor, ceiling int
	target         int
	waiting        []entry[T] // the oldest first
	takers         []taker[T]
	building       int
	warming        int
	used           bool // the first miss says nothing about demand
	closed         bool
	refiller       *time.Timer
	shrinker       *time.Timer
}

type entry[T any] struct {
	thing  T
	warmed bool
}

type taker[T any] struct {
	rank int
	next chan delivery[T]
}

type delivery[T any] struct {
	entry[T]
	err error
}

// newPool returns a pool that builds nothing until it is asked to.
func newPool[T any](m maker[T], floor, ceiling int) *pool[T] {
	p := &pool[T]{maker: m, floor: floor, ceiling: ceiling, target: floor}
	p.refiller, p.shrinker = time.AfterFunc(shrinkAfter, p.refill), time.AfterFunc(shrinkAfter, p.shrink)
	return p
}

func (p *pool[T]) size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.waiting) + p.warming
}

// take returns a thing, and whether it was waiting. If callers have to wait,
// those of the lowest rank go first.
func (p *pool[T]) take(ctx context.Context, rank int) (thing T, hit bool, err error) {
	e, hit, err := p.takeEntry(ctx, rank)
	return e.thing, hit, err
}

// prove waits until the pool has a thing, and leaves it there.
func (p *pool[T]) prove(ctx context.Context) error {
	e, _, err := p.takeEntry(ctx, 0)
	if err == nil {
		p.putBack(e)
	}
	return err
}

func (p *pool[T]) takeEntry(ctx context.Context, rank int) (e entry[T], hit bool, err error) {
	p.mu.Lock()
	e, hit = p.pop()
	if p.used && !e.warmed {
		p.target = min(p.target+1, p.ceiling)
		p.shrinker.Reset(shrinkAfter)
	}
	p.used = true
	if hit {
		p.refiller.Reset(refillDelay)
		p.mu.Unlock()
		return e, true, nil
	}
	next := make(chan delivery[T], 1)
	p.takers = append(p.takers, taker[T]{rank, next})
	slices.SortStableFunc(p.takers, func(a, b taker[T]) int { return a.rank - b.rank })
	p.startBuilding()
	p.mu.Unlock()

	select {
	case d := <-next:
		return d.entry, false, d.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	p.takers = slices.DeleteFunc(p.takers, func(t taker[T]) bool { return t.next == next })
	p.mu.Unlock()
	if len(next) > 0 {
		if d := <-next; d.err == nil {
			p.putBack(d.entry)
		}
	}
	return e, false, context.Cause(ctx)
}

// pop removes the best thing that is waiting: the oldest warm one, or else the oldest.
func (p *pool[T]) pop() (entry[T], bool) {
	for len(p.waiting) > 0 {
		i := max(0, slices.IndexFunc(p.waiting, func(e entry[T]) bool { return e.warmed }))
		e := p.waiting[i]
		p.waiting = slices.Delete(p.waiting, i, i+1)
		if p.alive(e.thing) {
			return e, true
		}
		p.destroyLater(e.thing)
	}
	return entry[T]{}, false
}

func (p *pool[T]) destroyLater(thing T) {
	if p.background(func() { p.destroy(thing) }) != nil {
		p.destroy(thing)
	}
}

// putBack takes a thing that nobody has used.
func (p *pool[T]) putBack(e entry[T]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.offer(e)
}

func (p *pool[T]) offer(e entry[T]) {
	switch {
	case len(p.takers) > 0:
		p.takers[0].next <- delivery[T]{entry: e}
		p.takers = p.takers[1:]
	case p.closed:
		p.destroyLater(e.thing)
	default:
		p.waiting = append(p.waiting, e)
	}
	p.startBuilding()
	p.startWarming()
}

func (p *pool[T]) refill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.startBuilding()
	p.startWarming()
}

// startBuilding starts what the takers need, on every core, and what the target needs, on one.
func (p *pool[T]) startBuilding() {
	cores, _ := p.cores()
	for p.building < min(len(p.takers), cores+1) || p.building == 0 && len(p.waiting)+p.warming < p.target {
		if err := p.background(p.buildOne); err != nil {
			p.fail(err)
			return
		}
		p.building++
	}
}

func (p *pool[T]) buildOne() {
	thing, err := p.build()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.building--
	if err != nil {
		p.fail(err) // only the next taker tries again, so a broken host is not hammered
		return
	}
	p.offer(entry[T]{thing: thing})
}

func (p *pool[T]) fail(err error) {
	for _, taker := range p.takers {
		taker.next <- delivery[T]{err: err}
	}
	p.takers = nil
}

// startWarming warms one cold thing, if a core is spare.
func (p *pool[T]) startWarming() {
	i := slices.IndexFunc(p.waiting, func(e entry[T]) bool { return !e.warmed })
	if _, spare := p.cores(); i < 0 || p.warming > 0 || p.target == 0 || !spare {
		return
	}
	thing := p.waiting[i].thing
	if p.background(func() { p.warmOne(thing) }) == nil {
		p.waiting = slices.Delete(p.waiting, i, i+1)
		p.warming++
	}
}

func (p *pool[T]) warmOne(thing T) {
	err := p.warm(thing)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warming--
	if err != nil {
		p.destroyLater(thing)
		return
	}
	p.offer(entry[T]{thing, true})
}

func (p *pool[T]) shrink() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lowerTarget(p.floor)
}

func (p *pool[T]) lowerTarget(target int) {
	p.target = target
	for len(p.waiting) > target {
		p.destroyLater(p.waiting[len(p.waiting)-1].thing)
		p.waiting = p.waiting[:len(p.waiting)-1]
	}
}

// resize changes the bounds. It reports whether anything is being built or warmed,
// which will join the pool whatever they are.
func (p *pool[T]) resize(floor, ceiling int) (busy bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.floor, p.ceiling = floor, ceiling
	if p.target = max(p.target, floor); ceiling < max(p.target, len(p.waiting)) {
		p.lowerTarget(ceiling)
	}
	return p.building+p.warming > 0
}

// close destroys what is waiting, and whatever comes later.
func (p *pool[T]) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed, p.floor, p.ceiling = true, 0, 0
	p.refiller.Stop()
	p.shrinker.Stop()
	p.lowerTarget(0)
}
