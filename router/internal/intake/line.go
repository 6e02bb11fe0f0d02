package intake

import (
	"runtime"
	"sync"
)

// abreast is how many goroutines of a [Line] may wait for a processor.
const abreast = 8

// Line starts goroutines no faster than the processors take them up, and names
// take turns. Otherwise a flood would queue inside Go's scheduler, ahead of other
// names' work and of the goroutines that read and refuse requests.
type Line struct {
	mu       sync.Mutex
	starting int
	waiting  map[string][]func()
	turns    []string // the names that have work waiting
}

// Go runs work in a goroutine of its own. It does not block, so bound the work first.
func (l *Line) Go(name string, work func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.starting < abreast {
		l.starting++
		go l.run(work)
		return
	}
	if l.waiting == nil {
		l.waiting = map[string][]func(){}
	}
	if l.waiting[name] = append(l.waiting[name], work); len(l.waiting[name]) == 1 {
		l.turns = append(l.turns, name)
	}
}

// run hands its place on before it works, so work that blocks holds nobody up.
func (l *Line) run(work func()) {
	if next := l.next(); next != nil {
		go func() {
			runtime.Gosched() // a new goroutine would otherwise run ahead of all others
			l.run(next)
		}()
	}
	growStack(0)
	work()
}

// growStack has the stack grow once, while there is next to nothing to copy.
// Left to itself it would double three times, deep in the parsers.
//
//go:noinline
func growStack(at int) byte {
	var room [10 << 10]byte
	return room[at]
}

func (l *Line) next() (work func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.turns) == 0 {
		l.starting--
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
	return work
}
