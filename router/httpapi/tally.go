package httpapi

import (
	"crypto/sha256"
	"errors"
	"maps"
	"sync"
	"time"
)

const (
	// mostTallied bounds the counts that are kept for one key.
	mostTallied = 10_000
	// abandonedAfter is when a count may make room for another.
	abandonedAfter = 24 * time.Hour
)

// tally keeps continuations and denials that take effect later, for each key apart.
type tally struct {
	mu    sync.Mutex
	byKey map[string]map[conversation]count
}

type conversation [sha256.Size]byte

type count struct {
	n  int
	at time.Time
}

// callerTally is the harness.Tally of one key's agent.
type callerTally struct {
	*tally
	key, agent string
}

func (t callerTally) conversation(name string) conversation {
	return sha256.Sum256([]byte(t.agent + "\n" + name))
}

func (t callerTally) Get(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byKey[t.key][t.conversation(name)].n
}

func (t callerTally) Set(name string, n int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts, c := t.byKey[t.key], t.conversation(name)
	if delete(counts, c); n == 0 {
		return nil
	}
	if counts == nil {
		counts = map[conversation]count{}
		t.byKey[t.key] = counts
	}
	if len(counts) >= mostTallied {
		maps.DeleteFunc(counts, func(_ conversation, old count) bool { return time.Since(old.at) > abandonedAfter })
	}
	if len(counts) >= mostTallied {
		return errors.New("the router already keeps track of too many of this key's conversations")
	}
	counts[c] = count{n, time.Now()}
	return nil
}
