package process

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTimeOffTheClockIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout = time.Second
		began, expired := time.Now(), make(chan time.Duration, 1)
		s := &Run{deadline: began.Add(timeout)}
		s.clock = time.AfterFunc(timeout, func() {
			select {
			case expired <- time.Since(began):
			default:
			}
		})
		defer s.clock.Stop()
		for range 100 {
			s.OffClock(func() { time.Sleep(7 * time.Second) })
		}
		if got, want := <-expired, timeout+maxOffClock; got != want {
			t.Errorf("a job that kept installing was stopped after %s, want %s", got, want)
		}
	})
}
