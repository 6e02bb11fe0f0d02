package intake

import "time"

// window is how long a queue must stand before it counts, and how often the
// limit is worked out anew.
const window = 500 * time.Millisecond

// Pace keeps a queue short. A burst passes untouched, however large. But once
// even the quickest request of a window has waited too long, only as much is let
// in as has lately been finished in the target time, until nobody asks for more.
type Pace struct {
	Tolerated time.Duration // the wait that starts the limiting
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
	limit int // in bytes; 0 while there is none

	began   time.Time
	prompt  bool    // a request waited no longer than is tolerated
	refused bool    // the limit was felt
	earned  float64 // bytes finished, each times the seconds that it may hold its place
}

func (m *meter) add(p Pace, now time.Time, cost int, took Took) {
	if m.began.IsZero() {
		m.began = now
	} else if lasted := now.Sub(m.began); lasted >= window {
		next := meter{began: now}
		if !m.prompt || m.refused {
			next.limit = max(int(m.earned/lasted.Seconds()), 1) // Little's law
		}
		*m = next
	}
	if !took.Lost {
		m.prompt = m.prompt || took.Waited <= p.Tolerated
		m.earned += float64(cost) * (p.Target + took.Away).Seconds()
	}
}
