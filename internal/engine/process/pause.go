package process

import "time"

// Pause is a time in which a job waits for its caller. Its clock stands still, but
// for the CPU time that the jail uses: the server has only the process's word that it waits.
// Only the job's handler may use it.
type Pause struct {
	run       *Run
	began     time.Time
	left      time.Duration // on the job's clock
	cpuBefore time.Duration
}

// Pause stops the job's clock, until the pause ends.
func (r *Run) Pause() *Pause {
	r.clock.Stop()
	return &Pause{run: r, began: time.Now(), left: time.Until(r.deadline), cpuBefore: r.process.group.Jail.CPU()}
}

// Charge takes the CPU time used since the last charge off the job's clock, and reports whether there was any.
func (p *Pause) Charge() (busy bool) {
	used := max(0, p.run.process.group.Jail.CPU()-p.cpuBefore) // a jail that has been closed reads as zero
	p.cpuBefore += used
	if p.left -= used; p.left <= 0 {
		p.run.stop(ErrTimeout)
	}
	return used > 0
}

// Quiet suspends the job's regular checks, which would add up over many paused jobs.
func (p *Pause) Quiet() { p.run.setQuiet(true) }

// End starts the clock and the checks again.
func (p *Pause) End() {
	p.Charge()
	r := p.run
	r.paused, r.deadline = r.paused+time.Since(p.began), time.Now().Add(p.left)
	r.clock.Reset(p.left)
	r.setQuiet(false)
}

func (r *Run) setQuiet(quiet bool) {
	if r.quiet.Swap(quiet) != quiet {
		select {
		case r.quietChanged <- struct{}{}:
		default:
		}
	}
}

// Stop asks the job to stop, and cause is then its Ending's Stopped.
func (r *Run) Stop(cause error) { r.stop(cause) }

// Ended is closed when the job's process is dead.
func (r *Run) Ended() <-chan struct{} { return r.process.Ended() }
