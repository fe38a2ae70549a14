package process

import "time"

// A jail whose memory is nearly full has stalled if it waits for the disk this often within the window.
const (
	thrashFaults = 256
	thrashWindow = 10 * time.Second
)

// thrashMeter tells when one job has stalled at its memory limit. The kernel kills nothing while
// it can evict a page, even one that is read back at once, and that can last for minutes.
type thrashMeter struct {
	since        time.Time
	faultsBefore int64
}

func (m *thrashMeter) stalled(now time.Time, faults int64, nearlyFull bool) bool {
	switch {
	case !nearlyFull:
		m.since = time.Time{}
	case now.Sub(m.since) > thrashWindow:
		m.since, m.faultsBefore = now, faults
	default:
		return faults-m.faultsBefore > thrashFaults
	}
	return false
}
