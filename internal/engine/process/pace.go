package process

import (
	"time"

	"glovebox/internal/jail"
)

// A job that has had less than a core's time divided by this is waiting, or is being starved.
const starvedShare = 20

// pacer has a long job give way to short ones, but only while it is making headway. A
// flood of short jobs would otherwise hold it up until its time limit, with little to do.
type pacer struct {
	longAfter time.Time
	checked   time.Time
	cpu       time.Duration // the jail's, when it was checked
}

// priority is for the time until the next check.
func (p *pacer) priority(now time.Time, cpu time.Duration) jail.Priority {
	starved := (cpu-p.cpu)*starvedShare < now.Sub(p.checked)
	p.checked, p.cpu = now, cpu
	if starved || now.Before(p.longAfter) {
		return jail.Foreground
	}
	return jail.Sustained
}
