package process

import (
	"time"

	"glovebox/internal/jail"
)

const (
	// A job that has had less than a core's time divided by this is waiting, or is being starved.
	starvedShare = 20
	// maxLead is how much CPU time beyond that share counts against a job later. With none, endless
	// loops would take turns at starving each other, and half of them would always be in front.
	maxLead = 100 * time.Millisecond
)

// pacer has a long job give way to short ones, but only while it is making headway. A
// flood of short jobs would otherwise hold it up until its time limit, with little to do.
type pacer struct {
	longAfter time.Time
	checked   time.Time
	cpu       time.Duration // the jail's, when it was checked
	lead      time.Duration
}

// priority is for the time until the next check.
func (p *pacer) priority(now time.Time, cpu time.Duration) jail.Priority {
	lead := p.lead + cpu - p.cpu - now.Sub(p.checked)/starvedShare
	p.checked, p.cpu, p.lead = now, cpu, min(max(lead, 0), maxLead)
	if lead < 0 || now.Before(p.longAfter) {
		return jail.Foreground
	}
	return jail.Sustained
}
