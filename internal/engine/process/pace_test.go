package process

import (
	"testing"
	"time"

	"glovebox/internal/jail"
)

func TestALongJobGivesWayUnlessItIsStarved(t *testing.T) {
	now, cpu := time.Now(), time.Minute // a session's earlier cells have used some
	p := pacer{longAfter: now.Add(2 * checkInterval), checked: now, cpu: cpu}
	for i, step := range []struct {
		usedMS int
		want   jail.Priority
	}{
		{250, jail.Foreground}, // it is not long yet
		{250, jail.Sustained},
		{30, jail.Sustained}, // one of sixteen loops on two cores
		{1, jail.Foreground},
		{8, jail.Foreground},
		{30, jail.Sustained},
	} {
		now, cpu = now.Add(checkInterval), cpu+time.Duration(step.usedMS)*time.Millisecond
		if got := p.priority(now, cpu); got != step.want {
			t.Errorf("check %d, after %d ms of CPU: got %d, want %d", i, step.usedMS, got, step.want)
		}
	}
}
