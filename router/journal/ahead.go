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
	fetches map[uint64]*fetch // by their first message
}

type fetch struct {
	wait func() ([]message, error)
	end  uint64 // of the whole read
}

// Expect starts to fetch for a [Journal.Read] between two messages that is likely
// to follow. It stays one fetch ahead for as long as that is taken up, so that the
// store works while the reader is busy with what it has.
func (j *Journal) Expect(from, end uint64) {
	a := &j.ahead
	a.mu.Lock()
	defer a.mu.Unlock()
	if from >= end || len(a.fetches) == mostAhead || a.fetches[from] != nil {
		return
	}
	f := sync.OnceValues(func() ([]message, error) {
		return j.page(context.Background(), from, min(end-from, PageMessages))
	})
	a.fetches[from] = &fetch{f, end}
	go f() //nolint:errcheck // its reader gets the error
	time.AfterFunc(aheadLasts, func() { a.take(from) })
}

func (a *ahead) take(from uint64) *fetch {
	a.mu.Lock()
	defer a.mu.Unlock()
	f := a.fetches[from]
	delete(a.fetches, from)
	return f
}

// expectedPage is [Journal.page], but uses a fetch that was begun for it.
func (j *Journal) expectedPage(ctx context.Context, from, count uint64) ([]message, error) {
	f := j.ahead.take(from)
	if f == nil {
		return j.page(ctx, from, count)
	}
	page, err := f.wait()
	if len(page) > 0 {
		j.Expect(page[len(page)-1].sequence+1, f.end)
	}
	return page, err
}
