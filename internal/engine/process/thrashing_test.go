package process

import (
	"testing"
	"time"
)

func TestOnlyQuickFaultsNearTheLimitAreThrashing(t *testing.T) {
	for name, c := range map[string]struct {
		faultsPerCheck int64
		nearlyFull     func(check int64) bool
		want           bool
	}{
		"stalled":        {20, func(int64) bool { return true }, true},
		"slow but alive": {1, func(int64) bool { return true }, false},
		"room to spare":  {5000, func(int64) bool { return false }, false},
		"brief peaks":    {100, func(check int64) bool { return check%3 != 0 }, false},
	} {
		var meter thrashMeter
		now, stalled := time.Now(), false
		for check := int64(0); check < 2000 && !stalled; check++ {
			now = now.Add(checkInterval)
			stalled = meter.stalled(now, 1_000_000+check*c.faultsPerCheck, c.nearlyFull(check))
		}
		if stalled != c.want {
			t.Errorf("%s: stalled is %t", name, stalled)
		}
	}
}
