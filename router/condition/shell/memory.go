package shell

import (
	"errors"
	"reflect"
	"runtime"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// The tree of a dense script takes hundreds of times its text, so both the
// density of one script and the scripts that are read at once are bounded.
const (
	// maxMarks bounds the spaces and punctuation outside long texts: each may begin a node.
	maxMarks = 400_000
	// Scripts up to tiny need no turn, and those up to small never wait for a larger one.
	tiny, small = 2 << 10, 64 << 10
	maxWait     = 5 * time.Second
)

var (
	errTooDense = errors.New("the script has too many words and signs")
	errBusy     = errors.New("too many large scripts wait to be read")

	smallTurns, largeTurns = make(chan struct{}, runtime.GOMAXPROCS(0)), make(chan struct{}, 1)
)

// takeTurn waits until a script of that size may be read.
func takeTurn(size int) (done func(), err error) {
	turns := largeTurns
	if size <= tiny {
		return func() {}, nil
	} else if size <= small {
		turns = smallTurns
	}
	select {
	case turns <- struct{}{}:
		return func() { <-turns }, nil
	case <-time.After(maxWait):
		return nil, errBusy
	}
}

func countMarks(text string) (marks int) {
	for _, b := range []byte(text) {
		if letter := b | 0x20; b < 0x80 && (letter < 'a' || letter > 'z') && (b < '0' || b > '9') {
			marks++
		}
	}
	return marks
}

// literalSoFar returns the length of the word, quotation or here-document that
// the parser is in. Only the parser knows that for sure, and it has no method
// that tells; a test fails if the field is renamed.
func literalSoFar(p *syntax.Parser) int {
	return reflect.ValueOf(p).Elem().FieldByName("litBs").Len()
}
