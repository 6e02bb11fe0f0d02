package mask

import "strings"

// class is a set of kinds of byte.
type class uint16

const (
	lower class = 1 << iota
	upper
	digit
	joiner // _ -
	dot
	slash
	padding  // + =
	symbol   // other punctuation that a password may hold, and all beyond ASCII
	operator // what lets a shell start another command or redirect one
	bracket  // , [ ]
	blank
	newline
	quote

	letter    = lower | upper
	alnum     = letter | digit
	base64URL = alnum | joiner
	base64Std = alnum | slash | padding
	wordByte  = alnum | joiner | dot | slash | padding | symbol
)

var classes = func() (table [256]class) {
	for c := 0x80; c < len(table); c++ {
		table[c] = symbol
	}
	for _, kind := range []struct {
		class class
		bytes string
	}{
		{lower, "abcdefghijklmnopqrstuvwxyz"}, {upper, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}, {digit, "0123456789"},
		{joiner, "_-"}, {dot, "."}, {slash, "/"}, {padding, "+="}, {symbol, "!#$%*:?@^~"},
		{operator, ";&|<>()"}, {bracket, ",[]"}, {blank, " \t"}, {newline, "\r\n"}, {quote, `"'`},
	} {
		for _, c := range []byte(kind.bytes) {
			table[c] = kind.class
		}
	}
	return table
}()

// at returns the byte at i, or zero outside the text.
func at(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func is(c byte, kinds class) bool { return classes[c]&kinds != 0 }

// skip returns the end of the run of these kinds that starts at i.
func skip(text string, i int, kinds class) int {
	for i < len(text) && is(text[i], kinds) {
		i++
	}
	return i
}

// skipBack returns the start of the run of these kinds that ends at i, going
// back by at most limit bytes.
func skipBack(text string, i int, kinds class, limit int) int {
	for stop := max(0, i-limit); i > stop && is(text[i-1], kinds); {
		i--
	}
	return i
}

func kindsIn(text string) (kinds class) {
	for i := range len(text) {
		kinds |= classes[text[i]]
	}
	return kinds
}

func only(text string, kinds class) bool { return skip(text, 0, kinds) == len(text) }

// startsWord reports whether a word may start at i. The letters of an escape
// that was never decoded (\n, %20, a terminal colour) are no part of a word.
func startsWord(text string, i int) bool {
	before := at(text, i-1)
	return !is(before, alnum) || at(text, i-2) == '\\' || at(text, i-3) == '%' ||
		at(text, i-5) == 'u' && at(text, i-6) == '\\' ||
		before == 'm' && at(text, skipBack(text, i-1, digit, 3)-1) == '['
}

// looksRandom tells generated text from words and names: it changes between
// digits, capitals and small letters often.
func looksRandom(text string) bool {
	changes := 0
	for i := 1; i < len(text); i++ {
		a, b := classes[text[i-1]]&alnum, classes[text[i]]&alnum
		if a != 0 && b != 0 && a != b && (a != upper || b != lower) {
			changes++
		}
	}
	return changes >= 3 && (kindsIn(text)&digit != 0 || changes*5 >= len(text))
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func hasSuffixFold(text, suffix string) bool {
	return len(text) >= len(suffix) && strings.EqualFold(text[len(text)-len(suffix):], suffix)
}
