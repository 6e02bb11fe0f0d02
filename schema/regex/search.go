package regex

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// literal is a piece of text that a regular expression needs.
type literal struct {
	text   string
	folded bool // case does not matter, and text is in the form that foldCase gives
}

// Haystack is a text in which one rule after another looks for literals.
type Haystack struct {
	Text string

	brief    bool   // only one pattern will look
	folded   string // made when first needed
	searches int
	triples  *tripleSet // made once there have been enough searches to pay for it
	ascii    bool       // known along with triples
}

const (
	searchesBeforeIndex = 3
	tripleBits          = 13
	minIndexed          = 64              // a shorter text is searched as quickly
	maxIndexed          = 1 << tripleBits // a longer one fills the set
)

// tripleSet has a bit for the hash of every three adjacent bytes of a text,
// blind to ASCII case. A literal with a triple that it lacks is not in the text.
type tripleSet [1 << tripleBits / 64]uint64

// slide takes in one more byte, and returns where the last three have their bit.
func slide(window uint32, b byte) (next, word uint32, bit uint64) {
	next = window<<8 | uint32(b|0x20)
	hash := (next << 8) * 0x9E3779 >> (32 - tripleBits)
	return next, hash / 64, 1 << (hash % 64)
}

func (h *Haystack) index() {
	set, text := new(tripleSet), h.Text
	var window uint32
	var all byte
	for i := range len(text) {
		next, word, bit := slide(window, text[i])
		set[word] |= bit
		window, all = next, all|text[i]
	}
	h.triples, h.ascii = set, all < utf8.RuneSelf
}

func (s *tripleSet) mayHold(text string) bool {
	var window uint32
	for i := range len(text) {
		next, word, bit := slide(window, text[i])
		if window = next; i >= 2 && s[word]&bit == 0 {
			return false
		}
	}
	return true
}

func (h *Haystack) holds(l literal) bool {
	if h.searches++; h.searches == searchesBeforeIndex && !h.brief && minIndexed <= len(h.Text) && len(h.Text) <= maxIndexed {
		h.index()
	}
	if h.triples != nil && (h.ascii || !l.folded) && !h.triples.mayHold(l.text) {
		return false
	}
	if !l.folded {
		return strings.Contains(h.Text, l.text)
	}
	if h.folded == "" {
		h.folded = foldCase(h.Text)
	}
	return strings.Contains(h.folded, l.text)
}

// foldCase gives one spelling to all texts that differ only in case.
func foldCase(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToUpper(text)
	}
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToUpper(r)
		}
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, text)
}
