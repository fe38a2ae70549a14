package engine

import (
	"context"
	"slices"
)

// maxParked bounds the parked forks of a session's checkpoints. Older ones are kept as snapshots alone.
const maxParked = 8

// park keeps a version as a fork of its interpreter, if that can be forked. It needs the turn.
func (r *resident) park(v *version) {
	if p := r.holder(v.language); p != nil && !v.isParked() && r.canFork(v.language) {
		v.parked, _ = p.Fork(false) // one that can't be forked is saved
	}
}

// parkAfterReply has a current version parked at the end of this turn, while its caller reads the reply.
func (r *resident) parkAfterReply(v *version) { r.toPark = append(r.toPark, v) }

// parkAndEndTurn returns at once. Whoever is next waits for the forks, and so never finds one missing.
func (r *resident) parkAndEndTurn() {
	due := r.toPark
	if r.toPark = nil; len(due) == 0 {
		r.endTurn()
		return
	}
	go func() {
		for _, v := range due {
			if r.life.Err() != nil || r.versions[v.language.Name] != v {
				continue
			}
			if r.park(v); r.inCheckpoint(v) {
				_ = r.saveUnlessParked(r.life, v) // the next save tries again, and reports it
			}
		}
		if r.awake.Load() {
			r.measure()
		}
		r.endTurn()
		r.throttleLater()
	}()
}

func (r *resident) saveUnlessParked(ctx context.Context, v *version) error {
	if v.isParked() || v.saved.Load() != nil {
		return nil
	}
	return r.writeNow(ctx, v)
}

// unpark ends the forks of these versions, unless something still needs them.
func (r *resident) unpark(versions map[string]*version) {
	for name, v := range versions {
		needed := r.inCheckpoint(v) || r.versions[name] == v && r.holder(v.language) == nil
		if v.parked != nil && !needed {
			v.parked.Discard()
			v.parked = nil
		}
	}
}

// boundParked makes room for another parked fork, by keeping the oldest as a snapshot alone.
func (r *resident) boundParked(ctx context.Context) error {
	var parked []*version
	for _, v := range r.checkpointVersions() {
		if v.isParked() && !slices.Contains(parked, v) {
			parked = append(parked, v)
		}
	}
	if len(parked) < maxParked {
		return nil
	}
	oldest := parked[0]
	if err := r.writeNow(ctx, oldest); err != nil {
		return err
	}
	oldest.parked.Discard()
	oldest.parked = nil
	return nil
}
