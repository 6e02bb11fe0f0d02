package schema

import (
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// This file finds its way around JSON that a library has already checked. It
// jumps from quote to quote, where general parsers look at each byte of a string:
// on prose that is many times as fast, and an event is split several times over.
// On other text it yields nonsense or nothing, but never fails.

// Members yields an object's members in order, and nothing for other kinds.
func (j JSON) Members() iter.Seq2[string, JSON] {
	return func(yield func(string, JSON) bool) {
		for rest := j.inside(Object); ; {
			var name, value JSON
			name, rest = rest.cut()
			if value, rest = rest.cut(); value == "" || !yield(name.Text(), value) {
				return
			}
		}
	}
}

// Elements yields an array's elements in order, and nothing for other kinds.
func (j JSON) Elements() iter.Seq[JSON] {
	return func(yield func(JSON) bool) {
		for element, rest := j.inside(Array).cut(); element != "" && yield(element); {
			element, rest = rest.cut()
		}
	}
}

// inside returns what follows the opening bracket, if the value is of that kind.
func (j JSON) inside(kind Kind) JSON {
	if j.Kind() != kind {
		return ""
	}
	return j[j.skipSeparators()+1:]
}

// cut returns the next value inside an object or an array, and what follows it.
// There is none at the closing bracket, or if the text was cut short.
func (j JSON) cut() (value, rest JSON) {
	start := j.skipSeparators()
	if end, _ := j.measure(start); end < len(j) {
		return j[start:end], j[end:]
	}
	return "", ""
}

// Balanced reports whether the bracket that the text opens with closes at its very
// end. Among other values, it can then be read only as itself, or as malformed.
func (j JSON) Balanced() bool {
	end, _ := j.measure(0)
	return end == len(j)
}

func (j JSON) deeperThan(limit int) bool {
	if strings.Count(string(j), "{")+strings.Count(string(j), "[") <= limit {
		return false
	}
	_, levels := j.measure(0)
	return levels > limit
}

// measure returns the index after the value at start, or one beyond the text if
// it has no end, and how many levels it nests.
func (j JSON) measure(start int) (end, levels int) {
	for i, depth := start, 0; i < len(j); i++ {
		switch j[i] {
		case '"':
			i = j.EndOfString(i) - 1
		case '{', '[':
			depth++
			levels = max(levels, depth)
		case '}', ']':
			if depth--; depth <= 0 {
				return i + 1 + depth, levels // at -1, the bracket is not the value's own
			}
		case ',', ':', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i, levels
			}
		}
	}
	return len(j) + 1, levels
}

func (j JSON) skipSeparators() (i int) {
	for i < len(j) && (j[i] == ',' || j[i] == ':' || j[i] <= ' ') {
		i++
	}
	return i
}

// EndOfString returns the index after the quote that closes the one at start.
func (j JSON) EndOfString(start int) int {
	for i := start + 1; ; i++ {
		next := strings.IndexByte(string(j[i:]), '"')
		if next < 0 {
			return len(j)
		}
		i += next
		backslashes := 0
		for j[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

var shortEscapes = [256]byte{'n': '\n', 't': '\t', 'r': '\r', '"': '"', '\\': '\\'}

// AppendUnquoted appends the content of a string. It leaves only the rarer
// escapes to the library, which checks each byte again.
func (j JSON) AppendUnquoted(dst []byte) []byte {
	out, rest := dst, strings.TrimSuffix(string(j[1:]), `"`)
	for {
		plain, escape, found := strings.Cut(rest, `\`)
		if !found {
			return append(out, plain...)
		}
		if escape == "" || shortEscapes[escape[0]] == 0 {
			out, _ = jsontext.AppendUnquote(out[:len(dst)], j) // invalid UTF-8 is reported, but also replaced
			return out
		}
		out, rest = append(append(out, plain...), shortEscapes[escape[0]]), escape[1:]
	}
}
