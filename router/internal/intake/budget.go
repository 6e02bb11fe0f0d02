// Package intake takes requests off NATS and bounds the work that they start.
package intake

import "sync"

// leastCost is charged for the smallest request, so that one bound limits both
// the number of requests and their bytes.
const leastCost = 32 << 10

// Budget bounds the bytes in flight, in all and for each name, so that no one
// name can use it up.
type Budget struct {
	Total, Each int

	mu    sync.Mutex
	used  int
	named map[string]int
}

// Take reserves room for a request of that size if there is any. Give it back
// with [Budget.Release].
func (b *Budget) Take(name string, size int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used >= b.Total || b.named[name] >= b.Each {
		return false
	}
	if b.named == nil {
		b.named = map[string]int{}
	}
	b.used += max(size, leastCost)
	b.named[name] += max(size, leastCost)
	return true
}

// Release undoes a [Budget.Take].
func (b *Budget) Release(name string, size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= max(size, leastCost)
	if b.named[name] -= max(size, leastCost); b.named[name] == 0 {
		delete(b.named, name)
	}
}
