package process

import (
	"slices"
	"sync"

	"glovebox/internal/jail"
)

// Group is a jail and the processes that were started in it. They share its memory
// limit, and the group works out which of them a kill for memory belongs to.
type Group struct {
	Jail *jail.Jail

	mu        sync.Mutex
	processes []*Process
	oomKills  int64 // those that have been put down to a process
	ranked    bool  // some process has another score than jail.KillFirst
}

// NewGroup takes over an empty jail.
func NewGroup(j *jail.Jail) *Group { return &Group{Jail: j} }

// Close kills everything in the jail, and frees it.
func (g *Group) Close() error {
	g.mu.Lock()
	for _, p := range g.processes {
		p.Close()
	}
	g.processes = nil
	g.mu.Unlock()
	return g.Jail.Close()
}

func (g *Group) add(p *Process) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.processes = append(g.processes, p)
}

// remove reports whether p was the last.
func (g *Group) remove(p *Process) (last bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.explainKills()
	g.processes = slices.DeleteFunc(g.processes, func(other *Process) bool { return other == p })
	g.rank()
	return len(g.processes) == 0
}

// setRunning marks the start or the end of a job.
func (g *Group) setRunning(p *Process, running bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if running {
		g.explainKills() // earlier ones are not this job's
		for _, other := range g.processes {
			other.judged = other.judged || isClosed(other.Ended())
		}
		p.outOfMemory = p.outOfMemory && p.judged // a child of an earlier job is not this one's either
	}
	p.running = running
	g.rank()
}

// rank has running processes killed before idle ones, which hold variables and have
// done nothing wrong. Expendable ones go before either.
func (g *Group) rank() {
	running := jail.KillFirst
	if slices.ContainsFunc(g.processes, func(p *Process) bool { return p.expendable }) {
		running = jail.KillNext
	}
	scores := map[*jail.Process]int{}
	if slices.ContainsFunc(g.processes, func(p *Process) bool { return p.running }) {
		for _, p := range g.processes {
			switch {
			case p.expendable || p.running && running == jail.KillFirst:
			case p.running:
				scores[p.Process] = running
			default:
				scores[p.Process] = jail.KillLast
			}
		}
	}
	if len(scores) > 0 || g.ranked {
		g.Jail.SetScores(scores)
	}
	g.ranked = len(scores) > 0
}

// ranOutOfMemory reports whether p was killed for memory, or during a job, a process that it started.
func (g *Group) ranOutOfMemory(p *Process) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.explainKills()
	return p.outOfMemory
}

// explainKills puts each new kill down to a process. The jail only counts them, so
// one that explains no process's death was of a child of those that are running.
func (g *Group) explainKills() {
	kills := g.Jail.OOMKills()
	unexplained := kills - g.oomKills
	g.oomKills = max(g.oomKills, kills) // a jail that has been closed reads as zero
	for _, p := range g.processes {
		if unexplained > 0 && !p.judged && p.Killed() {
			p.judged, p.outOfMemory = true, true
			unexplained--
		}
	}
	for _, p := range g.processes {
		p.outOfMemory = p.outOfMemory || unexplained > 0 && p.running
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
