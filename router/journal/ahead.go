package journal

import (
	"context"
	"sync"
	"time"
)

const (
	mostAhead = 4
	// aheadLasts is how long a fetch waits for its reader, and so how stale it can be.
	aheadLasts = time.Second
)

// ahead holds fetches that were begun for readers who are yet to ask for them.
type ahead struct {
	mu      sync.Mutex
	fetches map[uint64]fetch // by their first message
}

// fetch waits for its messages.
type fetch func() ([]message, error)

// Expect starts the first fetch of a [Journal.Read] that is likely to follow, so
// that the store works while the reader is busy with what it has.
func (j *Journal) Expect(from Position, end uint64) {
	a := &j.ahead
	a.mu.Lock()
	defer a.mu.Unlock()
	if from.Message >= end || len(a.fetches) == mostAhead || a.fetches[from.Message] != nil {
		return
	}
	f := sync.OnceValues(func() ([]message, error) {
		return j.page(context.Background(), from.Message, min(end-from.Message, PageMessages))
	})
	a.fetches[from.Message] = f
	go f() //nolint:errcheck // its reader gets the error
	time.AfterFunc(aheadLasts, func() { a.take(from.Message) })
}

func (a *ahead) take(from uint64) fetch {
	a.mu.Lock()
	defer a.mu.Unlock()
	f := a.fetches[from]
	delete(a.fetches, from)
	return f
}

// expectedPage is [Journal.page], but uses a fetch that was begun for it.
func (j *Journal) expectedPage(ctx context.Context, from, count uint64) ([]message, error) {
	if f := j.ahead.take(from); f != nil {
		return f()
	}
	return j.page(ctx, from, count)
}
