package pool

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"glovebox/internal/guest"
	"glovebox/internal/toolchain"
)

const (
	// Each use of a template counts half as much after this long. Its lease ends when all
	// of them add up to half a use: two minutes after one run, and ten after sixteen.
	useHalfLife = 2 * time.Minute
	// A sandbox that is being built misses the end of its lease, which is then repeated after this long.
	endAgain = time.Second
	// guessedTemplateBytes stands for the memory of a template that has never started.
	guessedTemplateBytes = 160 << 20
)

// demand decides which of the flavours that are kept on demand are ready.
type demand struct {
	mu     sync.Mutex
	leases map[*guest.Recipe]*lease
}

// A lease keeps a template running and its pools filled, while it is held.
type lease struct {
	source   *templateSource
	resident bool // its template runs anyway, for other flavours
	held     bool
	kinds    map[Kind]bool
	uses     float64 // as of lastUse
	lastUse  time.Time
	timer    *time.Timer // ends it
}

func (l *lease) recentUses() float64 {
	return l.uses * math.Exp2(-float64(time.Since(l.lastUse))/float64(useHalfLife))
}

// bytes is what the lease takes of the budget.
func (l *lease) bytes() int64 {
	if l.resident {
		return 0
	}
	return cmp.Or(l.source.memory(), guessedTemplateBytes)
}

// Choose returns the first of flavours that is ready, or else the last. Nobody
// waits for the others: a call only has the best of them started, if it fits the budget.
func (ps *Pools) Choose(flavours []guest.Flavour, strict bool) guest.Flavour {
	fallback, best := flavours[len(flavours)-1], true
	if ps.options.Size == 0 || ps.options.PreloadBytes <= 0 {
		return fallback
	}
	for _, flavour := range flavours[:len(flavours)-1] {
		if flavour.Package != "" {
			// The path tells one version's sandboxes from another's.
			if flavour.PackagePath = ps.tools.InstalledPath(ps.life, toolchain.PyPI, flavour.Package); flavour.PackagePath == "" {
				continue
			}
		}
		if ps.use(Kind{flavour, strict}, flavour.Template == fallback.Template, best) {
			return flavour
		}
		best = false
	}
	return fallback
}

// use counts a use of a kind, and says whether it is ready. Without start, one that isn't is left alone.
func (ps *Pools) use(k Kind, resident, start bool) bool {
	d := &ps.demand
	d.mu.Lock()
	defer d.mu.Unlock()
	l := d.leases[k.Flavour.Template]
	if !start && !resident && (l == nil || !l.held) {
		return false
	}
	if l == nil {
		l = &lease{source: ps.template(k.Flavour.Template), resident: resident, kinds: map[Kind]bool{}}
		l.timer = time.AfterFunc(useHalfLife, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			ps.endLease(l)
		})
		d.leases[k.Flavour.Template] = l
	}
	l.uses, l.lastUse = l.recentUses()+1, time.Now()
	if l.held = l.held || ps.makeRoom(l); !l.held {
		return false
	}
	l.timer.Reset(time.Duration(math.Log2(2*l.uses) * float64(useHalfLife)))
	l.kinds[k] = true
	p := ps.pool(k)
	p.resize(ps.bounds(k))
	if l.source.isUp() {
		return true
	}
	p.refill()
	return false
}

// makeRoom ends the least used leases, if that fits wanted into the budget. It must have
// been used clearly more than they, or two templates would take turns at being started.
func (ps *Pools) makeRoom(wanted *lease) bool {
	held := slices.DeleteFunc(slices.Collect(maps.Values(ps.demand.leases)), func(l *lease) bool { return !l.held || l.resident })
	slices.SortFunc(held, func(a, b *lease) int { return cmp.Compare(a.recentUses(), b.recentUses()) })
	missing := wanted.bytes() - ps.options.PreloadBytes
	for _, l := range held {
		missing += l.bytes()
	}
	count := 0
	for ; missing > 0 && !wanted.resident; count++ {
		if count == len(held) || wanted.uses < 2*held[count].recentUses() {
			return false
		}
		missing -= held[count].bytes()
	}
	for _, l := range held[:count] {
		ps.endLease(l)
	}
	return true
}

// endLease empties a lease's pools, and then ends its template. The caller has demand.mu.
func (ps *Pools) endLease(l *lease) {
	l.held = false
	busy := l.source.isStarting()
	for k := range l.kinds {
		busy = ps.pool(k).resize(0, 0) || busy
	}
	if busy {
		l.timer.Reset(endAgain)
	} else if !l.resident {
		l.source.retire()
	}
}

// taken follows each taking of a sandbox. A run that was queued while its lease
// ended has had the template started again, and nothing else would end that.
func (d *demand) taken(k Kind) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.leases[k.Flavour.Template]; l != nil && !l.held {
		l.timer.Reset(endAgain)
	}
}

func (d *demand) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.leases {
		l.timer.Stop()
	}
}
