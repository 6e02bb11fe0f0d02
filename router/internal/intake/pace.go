package intake

import "time"

// The limit is worked out anew after a window of at least this long, and this
// many requests.
const window, sample = 100 * time.Millisecond, 32

// Pace keeps a queue short. A burst passes untouched, however large. But once
// even the quickest request of a window has stood in a queue, only as much is let
// in as has lately been finished in the target time, until nobody asks for more.
type Pace struct {
	Tolerated time.Duration // the wait that counts as a queue, beyond twice the shortest that was seen
	Target    time.Duration // the wait that the limit aims at
	Least     int           // requests that may be in flight, whatever the limit
}

// Took is how a request spent its time.
type Took struct {
	Waited time.Duration // in the queue that is paced
	Away   time.Duration // holding its place, but not in that queue
	Lost   bool          // it was given up, unfinished
}

// meter measures one window.
type meter struct {
	limit int           // in bytes; 0 while there is none
	base  time.Duration // the shortest wait of this busy spell

	began   time.Time
	count   int
	prompt  bool    // a request stood in no queue
	refused bool    // the limit was felt
	earned  float64 // bytes finished, each times the seconds that it may hold its place
}

// add counts a finished request. Only a telling one can show that there is no
// queue: that of a modest name may have been let ahead.
func (m *meter) add(p Pace, now time.Time, cost int, took Took, telling bool) {
	if m.began.IsZero() {
		m.began, m.base = now, took.Waited
	} else if lasted := now.Sub(m.began); lasted >= window && m.count >= sample {
		next := meter{began: now, base: m.base}
		if !m.prompt || m.refused {
			next.limit = max(int(m.earned/lasted.Seconds()), 1) // Little's law
		}
		*m = next
	}
	if m.count++; !took.Lost {
		m.base = min(m.base, took.Waited)
		m.prompt = m.prompt || telling && took.Waited <= 2*m.base+p.Tolerated
		m.earned += float64(cost) * (max(p.Target, m.base*3/2) + took.Away).Seconds()
	}
}
