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
		{20, jail.Foreground}, // it is not long yet
		{20, jail.Sustained},
		{1, jail.Sustained}, // it is still ahead of its share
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

// Sixteen loops share two cores by their weights. Half of them start as long ones.
func TestEndlessLoopsSettleBehindShortJobs(t *testing.T) {
	now := time.Now()
	var pacers [16]pacer
	var priorities [16]jail.Priority
	for i := range pacers {
		pacers[i].checked, priorities[i] = now, []jail.Priority{jail.Foreground, jail.Sustained}[i%2]
	}
	for check := range 40 {
		var total jail.Priority
		for _, priority := range priorities {
			total += priority
		}
		if check > 4 && total != 16*jail.Sustained {
			t.Fatalf("at check %d, their priorities are %v", check, priorities)
		}
		now = now.Add(checkInterval)
		for i := range pacers {
			used := 2 * checkInterval.Seconds() * float64(priorities[i]) / float64(total)
			priorities[i] = pacers[i].priority(now, pacers[i].cpu+time.Duration(used*float64(time.Second)))
		}
	}
}
