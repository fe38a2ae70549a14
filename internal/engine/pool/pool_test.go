package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const buildTime = 20 * time.Millisecond

type thing struct{ warm, dead, destroyed atomic.Bool }

// factory makes things on a fake clock, and remembers them.
type factory struct {
	busy    atomic.Bool // no core is spare
	failure atomic.Pointer[error]

	mu     sync.Mutex
	made   []*thing
	builds int
}

// inBubble runs test on a pool of things, and then checks that it left none behind.
func inBubble(t *testing.T, floor, ceiling int, test func(*testing.T, *pool[*thing], *factory)) {
	synctest.Test(t, func(t *testing.T) {
		f := &factory{}
		p := newPool(maker[*thing]{
			build: f.build,
			warm:  func(x *thing) error { time.Sleep(buildTime); x.warm.Store(true); return nil },
			alive: func(x *thing) bool { return !x.dead.Load() },
			destroy: func(x *thing) {
				if x.destroyed.Swap(true) {
					t.Error("a thing was destroyed twice, or was given out and kept")
				}
			},
			background: func(work func()) error { go work(); return nil },
			cores:      func() (int, bool) { return 1, !f.busy.Load() },
		}, floor, ceiling)
		test(t, p, f)
		p.close()
		time.Sleep(time.Second)
		if slices.ContainsFunc(f.all(), func(x *thing) bool { return !x.destroyed.Load() }) {
			t.Error("a thing outlived the pool")
		}
	})
}

func (f *factory) all() []*thing {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.made)
}

func (f *factory) attempts() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.builds
}

func (f *factory) build() (*thing, error) {
	time.Sleep(buildTime)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.builds++
	if failure := f.failure.Load(); failure != nil {
		return nil, *failure
	}
	f.made = append(f.made, &thing{})
	return f.made[len(f.made)-1], nil
}

// use takes a thing and destroys it, as a run does.
func use(t *testing.T, p *pool[*thing]) (x *thing, hit bool) {
	t.Helper()
	x, hit, err := p.take(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	p.destroy(x)
	return x, hit
}

func TestAPoolFollowsDemand(t *testing.T) {
	inBubble(t, 2, 5, func(t *testing.T, p *pool[*thing], _ *factory) {
		if _, hit := use(t, p); hit {
			t.Error("an unused pool had built ahead")
		}
		time.Sleep(time.Second)
		if size := p.size(); size != 2 {
			t.Errorf("after the first miss %d wait, want the floor", size)
		}
		if x, hit := use(t, p); !hit || !x.warm.Load() {
			t.Errorf("a spaced-out run: hit %t, warm %t", hit, x.warm.Load())
		}
		for range 20 {
			use(t, p)
		}
		time.Sleep(time.Second)
		if size := p.size(); size != 5 {
			t.Errorf("after a burst %d wait, want the ceiling", size)
		}
		time.Sleep(shrinkAfter)
		if size := p.size(); size != 2 {
			t.Errorf("after a quiet time %d wait, want the floor", size)
		}
	})
}

func TestAPoolOfNoSizeBuildsOnlyOnDemand(t *testing.T) {
	inBubble(t, 0, 0, func(t *testing.T, p *pool[*thing], f *factory) {
		for range 3 {
			use(t, p)
			time.Sleep(time.Minute)
		}
		if len(f.all()) != 3 {
			t.Errorf("%d were built for 3 runs", len(f.all()))
		}
	})
}

func TestNothingIsWarmedWhileEveryCoreIsBusy(t *testing.T) {
	inBubble(t, 2, 2, func(t *testing.T, p *pool[*thing], f *factory) {
		f.busy.Store(true)
		use(t, p)
		time.Sleep(time.Second)
		if x, hit := use(t, p); !hit || x.warm.Load() {
			t.Errorf("hit %t, warm %t", hit, x.warm.Load())
		}
	})
}

func TestTheDeadAreNotGivenOut(t *testing.T) {
	inBubble(t, 2, 2, func(t *testing.T, p *pool[*thing], f *factory) {
		use(t, p)
		time.Sleep(time.Second)
		for _, x := range f.all() {
			x.dead.Store(true)
		}
		if x, hit := use(t, p); hit || x.dead.Load() {
			t.Errorf("hit %t, dead %t", hit, x.dead.Load())
		}
	})
}

func TestTheLowestRankIsServedFirst(t *testing.T) {
	inBubble(t, 0, 0, func(t *testing.T, p *pool[*thing], _ *factory) {
		served := make(chan int, 6)
		for _, rank := range []int{1, 1, 1, 1, 1, 0} {
			go func() {
				x, _, _ := p.take(t.Context(), rank)
				p.destroy(x)
				served <- rank
			}()
			time.Sleep(time.Millisecond)
		}
		if first := <-served; first != 0 {
			t.Error("the latest taker, of the lowest rank, had to wait for others")
		}
		time.Sleep(time.Second)
	})
}

func TestATakerThatLeavesLosesNothing(t *testing.T) {
	inBubble(t, 0, 0, func(t *testing.T, p *pool[*thing], f *factory) {
		impatient, cancel := context.WithTimeout(t.Context(), buildTime/2)
		defer cancel()
		if _, _, err := p.take(impatient, 0); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		time.Sleep(time.Second)
		if _, hit := use(t, p); !hit || len(f.all()) != 1 {
			t.Errorf("the next taker: hit %t, with %d built", hit, len(f.all()))
		}
	})
}

func TestABrokenHostIsTriedOnlyForTakers(t *testing.T) {
	inBubble(t, 2, 2, func(t *testing.T, p *pool[*thing], f *factory) {
		broken := errors.New("no more namespaces")
		f.failure.Store(&broken)
		if _, _, err := p.take(t.Context(), 0); !errors.Is(err, broken) {
			t.Errorf("got %v", err)
		}
		time.Sleep(time.Hour)
		if f.attempts() > 2 {
			t.Errorf("%d builds were tried in an hour with one taker", f.attempts())
		}
		f.failure.Store(nil)
		use(t, p)
	})
}
