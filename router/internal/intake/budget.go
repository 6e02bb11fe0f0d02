// Package intake takes requests off NATS and bounds the work that they start.
package intake

import (
	"sync"
	"time"
)

const (
	// leastCost is charged for the smallest request, so that one bound limits both
	// the number of requests and their bytes.
	leastCost = 16 << 10
	// A name may hold this many times what is still free. So one alone gets three
	// quarters, several get equal parts, and there is always room for one more.
	greed = 3
)

// Budget bounds the bytes in flight, and shares them fairly among names.
type Budget struct {
	Total int
	Pace  Pace // if set, it lowers the bound while a queue stands

	mu          sync.Mutex
	used, count int
	named       map[string]int
	meter       meter
}

// Take reserves room for a request of that size if there is any. Give it back
// with [Budget.Release] or [Budget.Finish].
func (b *Budget) Take(name string, size int) bool {
	cost := max(size, leastCost)
	b.mu.Lock()
	defer b.mu.Unlock()
	held := b.named[name]
	switch limit := b.meter.limit; {
	case b.count == 0:
		b.meter = meter{}
	case held+cost > greed*(b.Total-b.used-cost):
		return false
	case limit > 0 && b.count >= b.Pace.Least && held > max(limit/len(b.named), greed*(limit-b.used)) && !b.modest(name):
		b.meter.refused = true
		return false
	}
	if b.named == nil {
		b.named = map[string]int{}
	}
	b.used, b.count, b.named[name] = b.used+cost, b.count+1, held+cost
	return true
}

// modest reports whether a name holds less than half the average, and so is not
// the cause of a queue.
func (b *Budget) modest(name string) bool { return 2*b.named[name]*len(b.named) < b.used }

// Release undoes a [Budget.Take].
func (b *Budget) Release(name string, size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.release(name, max(size, leastCost))
}

// Finish is [Budget.Release] for a budget with a pace.
func (b *Budget) Finish(name string, size int, now time.Time, took Took) {
	cost := max(size, leastCost)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.Pace.Target > 0 {
		if b.count <= b.Pace.Least { // too few for a queue, so this is what the work takes now
			b.meter.base = took.Waited
		}
		b.meter.add(b.Pace, now, cost, took, !b.modest(name))
	}
	b.release(name, cost)
}

func (b *Budget) release(name string, cost int) {
	b.used, b.count = b.used-cost, b.count-1
	if b.named[name] -= cost; b.named[name] == 0 {
		delete(b.named, name)
	}
}
