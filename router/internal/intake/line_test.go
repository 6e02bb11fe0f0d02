package intake

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNamesTakeTurns(t *testing.T) {
	l, order := &Line{relief: true}, ""
	for _, name := range "aaaabcc" {
		l.Go(string(name), func() { order += string(name) })
	}
	for work := l.next(false); work != nil; work = l.next(false) {
		work()
	}
	assert.Equal(t, "abcacaa", order)
	assert.Empty(t, l.waiting)
}

func TestWorkThatBlocksHoldsNobodyUp(t *testing.T) {
	var l Line
	var begun sync.WaitGroup
	const count = 1000
	begun.Add(count)
	for range count {
		l.Go("shop", func() {
			begun.Done()
			begun.Wait()
		})
	}
	begun.Wait()
	assert.Empty(t, l.turns)
}
