package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// contender makes its nth call, and fails if the answer is wrong.
type contender struct {
	name string
	call func(n int) error
}

// series holds a figure for each round.
type series []float64

func (s series) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

func (s series) String() string {
	format := "%.2f (%.2f to %.2f)"
	if s.median() >= 100 {
		format = "%.0f (%.0f to %.0f)"
	}
	return fmt.Sprintf(format, s.median(), slices.Min(s), slices.Max(s))
}

// over divides round by round, so that a slow spell of the machine cancels out.
func (s series) over(other series) series {
	return s.with(other, func(a, b float64) float64 { return a / b })
}

func (s series) minus(other series) series {
	return s.with(other, func(a, b float64) float64 { return a - b })
}

func (s series) with(other series, combine func(a, b float64) float64) series {
	out := make(series, len(s))
	for i := range s {
		out[i] = combine(s[i], other[i])
	}
	return out
}

// figures are calls a second, and latencies in milliseconds.
type figures struct{ rate, p50, p99 series }

// race has the contenders take turns under the same load, prints their figures,
// and returns them in order.
func (l *lab) race(title string, callers int, contenders ...contender) []figures {
	results := make([]figures, len(contenders))
	for _, c := range contenders {
		l.load(c, callers, *turn/4) // to warm up
	}
	for range *rounds {
		for i, c := range contenders {
			rate, ms := l.load(c, callers, *turn)
			r := &results[i]
			r.rate, r.p50, r.p99 = append(r.rate, rate), append(r.p50, ms.median()), append(r.p99, ms[len(ms)*99/100])
		}
	}
	fmt.Printf("\n%-48s %-26s %-24s %s\n", title, "a second", "p50 ms", "p99 ms")
	for i, c := range contenders {
		fmt.Printf("  %-46s %-26s %-24s %s\n", c.name, results[i].rate, results[i].p50, results[i].p99)
	}
	return results
}

// load keeps each caller calling, and returns the rate and the sorted latencies.
func (l *lab) load(c contender, callers int, lasting time.Duration) (rate float64, ms series) {
	var group errgroup.Group
	var mu sync.Mutex
	start := time.Now()
	for caller := range callers {
		group.Go(func() error {
			var own series
			for n := caller; len(own) == 0 || time.Since(start) < lasting; n++ {
				began := time.Now()
				if err := c.call(n); err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
				own = append(own, millis(time.Since(began)))
			}
			mu.Lock()
			defer mu.Unlock()
			ms = append(ms, own...)
			return l.ctx.Err()
		})
	}
	check(group.Wait())
	slices.Sort(ms)
	return float64(len(ms)) / time.Since(start).Seconds(), ms
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// timed returns how many milliseconds work takes.
func timed(work func()) float64 {
	start := time.Now()
	work()
	return millis(time.Since(start))
}

func report(what string, s series) { fmt.Printf("= %-72s %s\n", what, s) }

func atLeast(what string, s series, target float64) {
	judge(what, s, "at least", target, s.median() >= target)
}

func atMost(what string, s series, target float64) {
	judge(what, s, "at most", target, s.median() <= target)
}

func judge(what string, s series, bound string, target float64, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Printf("= %-72s %-24s %s %.4g: %s\n", what, s, bound, target, verdict)
}
