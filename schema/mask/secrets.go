package mask

import (
	"strings"
	"sync"
)

// An anchor is a piece of text that some secret always comes with. Each has at
// least three bytes, by which one pass over a text finds them all.
type anchor struct {
	text    string
	anyCase bool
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

// hash takes three bytes in any case to a place in [anchorIndex.first].
func hash(three uint32) uint32 { return (three | 0x202020) << 8 * 0x9E3779B1 >> 18 }

func hashOf(text string) uint32 {
	return hash(uint32(text[0])<<16 | uint32(text[1])<<8 | uint32(text[2]))
}

var index = sync.OnceValue(func() *anchorIndex {
	x := &anchorIndex{anchors: make([]anchor, 1, 128)}
	add := func(a anchor) {
		slot := &x.first[hashOf(a.text)]
		a.next, *slot = *slot, uint8(len(x.anchors))
		x.anchors = append(x.anchors, a)
	}
	for i := range tokenFormats {
		for prefix := range strings.FieldsSeq(tokenFormats[i].prefixes) {
			add(anchor{text: prefix, family: tokens, read: tokenFormats[i].read})
		}
	}
	for _, stem := range nameStems {
		add(anchor{text: stem, anyCase: true, family: assignments, read: (*scanner).assignment})
	}
	add(anchor{text: "eyJ", family: tokens, read: (*scanner).jwt})
	add(anchor{text: "bearer ", anyCase: true, family: tokens, read: (*scanner).bearer})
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
		for n := x.first[hashOf(rest)]; n != 0; n = x.anchors[n].next {
			a := &x.anchors[n]
			if start < readTo[a.family] || !strings.HasPrefix(rest, a.text) && (!a.anyCase || !hasPrefixFold(rest, a.text)) {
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
	rest := text[i:]
	for ; len(rest) >= 8; rest = rest[6:] {
		eight := uint64(rest[0])<<56 | uint64(rest[1])<<48 | uint64(rest[2])<<40 | uint64(rest[3])<<32 |
			uint64(rest[4])<<24 | uint64(rest[5])<<16 | uint64(rest[6])<<8 | uint64(rest[7])
		if first[hash(uint32(eight>>40))]|first[hash(uint32(eight>>32))]|first[hash(uint32(eight>>24))]|
			first[hash(uint32(eight>>16))]|first[hash(uint32(eight>>8))]|first[hash(uint32(eight))] != 0 {
			break
		}
	}
	for ; len(rest) >= 3; rest = rest[1:] {
		if first[hashOf(rest)] != 0 {
			return len(text) - len(rest)
		}
	}
	return -1
}
