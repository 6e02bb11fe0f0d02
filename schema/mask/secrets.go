package mask

import (
	"strings"
	"sync"
)

// An anchor is a piece of text that some secret always comes with. Each has at
// least three bytes, by which one pass over a text finds them all.
type anchor struct {
	text    string
	anyCase bool // after the first three bytes
	family  family
	// read adds the secret at the anchor, if there is one, and returns how far
	// it has looked.
	read func(s *scanner, start, end int) int
	next uint8 // the next anchor with the same hash
}

// A family of anchors does not read a long stretch of text twice, which keeps
// the search linear.
type family uint8

const (
	tokens family = iota
	assignments
	logins
	keyBlocks
	families

	longStretch = 64
)

type anchorIndex struct {
	first   [1 << 14]uint8 // by hash; 0 for none
	anchors []anchor
}

// hash takes the first three of four bytes to a place in [anchorIndex.first].
func hash(four string) uint32 {
	return (uint32(four[0]) | uint32(four[1])<<8 | uint32(four[2])<<16 | uint32(four[3])<<24) * 0x3779B100 >> 18
}

var index = sync.OnceValue(func() *anchorIndex {
	x := &anchorIndex{anchors: make([]anchor, 1, 160)}
	add := func(a anchor) {
		slot := &x.first[hash(a.text+" ")]
		a.next, *slot = *slot, uint8(len(x.anchors))
		x.anchors = append(x.anchors, a)
	}
	addWord := func(word string, family family, read func(*scanner, int, int) int) {
		for _, start := range []string{word[:3], strings.ToUpper(word[:1]) + word[1:3], strings.ToUpper(word[:3])} {
			add(anchor{text: start + word[3:], anyCase: true, family: family, read: read})
		}
	}
	for i := range tokenFormats {
		for prefix := range strings.FieldsSeq(tokenFormats[i].prefixes) {
			add(anchor{text: prefix, family: tokens, read: tokenFormats[i].read})
		}
	}
	for _, stem := range nameStems {
		addWord(stem, assignments, (*scanner).assignment)
	}
	add(anchor{text: "eyJ", family: tokens, read: (*scanner).jwt})
	addWord("bearer ", tokens, (*scanner).bearer)
	add(anchor{text: "Basic ", family: tokens, read: (*scanner).basic})
	add(anchor{text: "://", family: logins, read: (*scanner).userInfo})
	add(anchor{text: "-u ", family: logins, read: (*scanner).userFlag})
	add(anchor{text: "--user ", family: logins, read: (*scanner).userFlag})
	add(anchor{text: " -p", family: logins, read: (*scanner).passwordFlag})
	add(anchor{text: "PRIVATE KEY", family: keyBlocks, read: (*scanner).keyBlock})
	return x
})

func (s *scanner) findSecrets() {
	const shortest = len("pwd=1234")
	text := s.text
	if len(text) < shortest {
		return
	}
	s.isData = unknown
	x := index()
	var readTo [families]int
	for start := x.candidate(text, 0); start >= 0; start = x.candidate(text, start+1) {
		rest := text[start:]
		for n := x.first[hash(rest)]; n != 0; n = x.anchors[n].next {
			a := &x.anchors[n]
			if start < readTo[a.family] || rest[0] != a.text[0] || !strings.HasPrefix(rest, a.text) && (!a.anyCase || !hasPrefixFold(rest, a.text)) {
				continue
			}
			if end := a.read(s, start, start+len(a.text)); end-start > longStretch {
				readTo[a.family] = end
			}
		}
	}
}

// candidate returns the first place from i on where an anchor may start, or -1.
// Nearly all the time of masking is spent in this loop.
func (x *anchorIndex) candidate(text string, i int) int {
	first := &x.first
	for ; i+11 <= len(text); i += 8 {
		w := text[i : i+11]
		if first[hash(w)]|first[hash(w[1:])]|first[hash(w[2:])]|first[hash(w[3:])]|
			first[hash(w[4:])]|first[hash(w[5:])]|first[hash(w[6:])]|first[hash(w[7:])] != 0 {
			break
		}
	}
	for ; i+4 <= len(text); i++ {
		if first[hash(text[i:i+4])] != 0 {
			return i
		}
	}
	return -1
}
