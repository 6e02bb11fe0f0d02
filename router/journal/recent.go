package journal

import (
	"cmp"
	"slices"
	"sync"
)

// recentBytes is about half a second of the fastest writing, which is more than
// the relay, the signer and the index lag behind.
const recentBytes = 12 << 20

// recent holds the last messages that this router wrote, so that those who
// follow the journal need not each fetch them again.
type recent struct {
	mu       sync.Mutex
	messages []message // in order, with gaps where other routers wrote
	bytes    int
}

func (r *recent) add(m message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages, r.bytes = append(r.messages, m), r.bytes+len(m.body)
	for r.bytes > recentBytes {
		r.bytes -= len(r.messages[0].body)
		r.messages[0], r.messages = message{}, r.messages[1:]
	}
}

// page returns up to count consecutive messages, and none unless it holds the first.
func (r *recent) page(from, count uint64) (page []message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, _ := slices.BinarySearchFunc(r.messages, from, func(m message, sequence uint64) int { return cmp.Compare(m.sequence, sequence) })
	for _, m := range r.messages[i:] {
		if uint64(len(page)) == count || m.sequence != from+uint64(len(page)) {
			break
		}
		page = append(page, m)
	}
	return page
}

func (r *recent) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages, r.bytes = nil, 0
}
