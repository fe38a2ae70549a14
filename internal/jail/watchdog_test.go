package jail

import (
	"testing"
	"time"
)

// A stopped process can be continued by a timer that it set beforehand.
func TestRestingJailIsStillWatched(t *testing.T) {
	w := newWatchdog(&Jail{Disk: &Disk{}})
	w.limit, w.resting, w.timer = 1<<30, true, time.AfterFunc(time.Hour, func() {})
	w.timer.Stop()
	w.check()
	if !w.timer.Stop() {
		t.Error("no further check is due")
	}
}
