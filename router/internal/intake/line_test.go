package intake

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNamesTakeTurns(t *testing.T) {
	l, order := &Line{starting: abreast}, ""
	for _, name := range "aaaabcc" {
		l.Go(string(name), func() { order += string(name) })
	}
	for work := l.next(); work != nil; work = l.next() {
		work()
	}
	assert.Equal(t, "abcacaa", order)
	assert.Empty(t, l.waiting)
}

func TestWorkThatBlocksHoldsNobodyUp(t *testing.T) {
	var l Line
	var begun sync.WaitGroup
	const count = 100 * abreast
	begun.Add(count)
	for range count {
		l.Go("shop", func() {
			begun.Done()
			begun.Wait()
		})
	}
	begun.Wait()
	assert.Zero(t, l.starting)
}
