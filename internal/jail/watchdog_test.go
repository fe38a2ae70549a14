package jail

import (
	"sync"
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

func TestQuickCallsDoNotPutOffACheck(t *testing.T) {
	w := newWatchdog(&Jail{Disk: &Disk{}})
	checked := make(chan struct{})
	w.limit, w.timer = 1<<30, time.AfterFunc(time.Hour, sync.OnceFunc(func() { close(checked) }))
	w.checkIn(time.Hour)
	defer w.timer.Stop()
	for deadline := time.Now().Add(5 * time.Second); !isClosed(checked); {
		if err := w.Wake(); err != nil || time.Now().After(deadline) {
			t.Fatalf("no check came: %v", err)
		}
	}
}
