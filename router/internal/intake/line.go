package intake

import (
	"runtime"
	"sync"
)

// stint is how much work a goroutine does before it leaves the rest to its
// relief, who lets all other goroutines run first.
const stint = 8

// Line starts work no faster than the processors take it up, and names take
// turns. Otherwise a flood would queue inside Go's scheduler, ahead of other
// names' work and of the goroutines that read and refuse requests.
//
// A goroutine goes on to the next work when it has done its own, with warm caches.
// While there is more, one other waits for a processor, so work that blocks holds nobody up.
type Line struct {
	mu      sync.Mutex
	relief  bool // a goroutine waits for a processor
	waiting map[string][]func()
	turns   []string // the names that have work waiting
}

// Go has work run in another goroutine. It does not block, so bound the work first.
func (l *Line) Go(name string, work func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == nil {
		l.waiting = map[string][]func(){}
	}
	if l.waiting[name] = append(l.waiting[name], work); len(l.waiting[name]) == 1 {
		l.turns = append(l.turns, name)
	}
	if !l.relief {
		l.relief = true
		go l.run()
	}
}

func (l *Line) run() {
	growStack(0)
	for done := range stint {
		work := l.next(done == 0)
		if work == nil {
			return
		}
		work()
	}
}

// growStack has the stack grow once, while there is next to nothing to copy.
// Left to itself it would double three times, deep in the parsers.
//
//go:noinline
func growStack(at int) byte {
	var room [10 << 10]byte
	return room[at]
}

// next takes the work whose turn it is, for the relief or for a goroutine that has done some.
func (l *Line) next(isRelief bool) (work func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.relief = l.relief && !isRelief; len(l.turns) == 0 {
		return nil
	}
	name := l.turns[0]
	queue := l.waiting[name]
	work, queue[0], l.turns = queue[0], nil, l.turns[1:]
	if len(queue) == 1 {
		delete(l.waiting, name)
	} else {
		l.waiting[name], l.turns = queue[1:], append(l.turns, name)
	}
	if len(l.turns) > 0 && !l.relief {
		l.relief = true
		go func() {
			runtime.Gosched() // a new goroutine would otherwise run ahead of all others
			l.run()
		}()
	}
	return work
}
