package httpapi

import (
	"crypto/sha256"
	"errors"
	"maps"
	"sync"
	"time"
)

const (
	// mostTallied bounds one key's conversations that are being sent back to work.
	mostTallied = 10_000
	// abandonedAfter is when such a conversation may make room for another.
	abandonedAfter = 24 * time.Hour
)

// tally counts continuations, for each key apart.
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
		return errors.New("too many conversations are being sent back at once")
	}
	counts[c] = count{n, time.Now()}
	return nil
}
