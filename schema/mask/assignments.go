package mask

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const longestName = 64

// setting is a name that is given a value: NAME=value, name: "value",
// --name value, <name>value</name> and the like.
type setting struct {
	name     span
	holds    credential
	value    int  // where the value starts, after any quote
	quote    byte // the quote that opens it, if any
	detached bool // blanks come before it
	spaced   bool // as in code: name = value
	flag     bool
}

// assignment reads the value of the name in which a stem was found.
func (s *scanner) assignment(stem, _ int) int {
	text := s.text
	name := span{end: skip(text[:min(len(text), stem+longestName)], stem, base64URL)}
	if c := at(text, name.end); !is(c, blank|quote) && c != '=' && c != ':' && c != '\\' && c != '>' {
		return stem
	}
	name.start = skipBack(text, stem, base64URL, longestName)
	if at(text, name.start-1) == '\\' && name.start < stem {
		name.start++
	}
	set, ok := s.settingOf(name)
	if !ok {
		return stem
	}
	if set.holds = credentialNamed(text[name.start:name.end]); set.holds == nothing {
		return stem
	}
	if set.holds == authorization {
		if after := afterScheme(text, set.value); after > set.value {
			set.value, set.holds, set.detached = after, apiKey, true
		}
	}
	if set.quote != 0 {
		return s.quotedValue(set)
	}
	end := s.wordEnd(set.value, wordByte)
	if set.holds.fits(text[set.value:end]) && s.isLiteral(set, end) {
		s.add(set.value, end)
	}
	return end
}

// settingOf reads what stands between a name and its value.
func (s *scanner) settingOf(name span) (set setting, ok bool) {
	text := s.text[:min(len(s.text), name.end+longStretch)]
	set.name = name
	closed, _ := afterQuote(text, name.end)
	if closed > name.end && at(text, closed) == ']' { // env["NAME"] = …
		closed++
	}
	sign := skip(text, closed, blank)
	after := sign + 1
	switch rest := text[sign:]; {
	case strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "::"):
		return set, false
	case strings.HasPrefix(rest, ":="), strings.HasPrefix(rest, "=>"):
		after, set.spaced = sign+2, true
	case strings.HasPrefix(rest, "="):
		set.spaced = sign > name.end
		if !set.spaced && is(at(text, after), blank) { // NAME= command
			return set, false
		}
	case strings.HasPrefix(rest, ":"):
	case strings.HasPrefix(rest, ">") && at(text, name.start-1) == '<':
		set.value, set.quote = after, '<'
		return set, true
	case sign > closed && closed == name.end && strings.HasPrefix(text[name.start:], "--") && at(rest, 0) != '-':
		after, set.flag = closed, true
	default:
		return set, false
	}
	set.value = skip(text, after, blank)
	set.detached = set.value > after || at(text, sign) == ':'
	set.value, set.quote = afterQuote(text, set.value)
	return set, true
}

// afterQuote passes over a quote at i, however many times it was escaped.
func afterQuote(text string, i int) (end int, mark byte) {
	for end = i; at(text, end) == '\\'; {
		end++
	}
	if mark = at(text, end); is(mark, quote) {
		return end + 1, mark
	}
	return i, 0
}

// wordEnd returns the end of a run that a shell would not split or expand
// into a command.
func (s *scanner) wordEnd(i int, kinds class) int {
	for ; i < len(s.text) && is(s.text[i], kinds); i++ {
		if next := at(s.text, i+1); s.text[i] == '$' && (next == '(' || next == '{' || strings.HasPrefix(s.text[i:], "$IFS")) {
			break
		}
	}
	return i
}

// isLiteral tells an unquoted secret from an expression in code, a word in a
// sentence and the name of a program.
func (s *scanner) isLiteral(set setting, end int) bool {
	value, next := s.text[set.value:end], at(s.text, end)
	bare := strings.TrimRight(strings.TrimLeft(value, "*!"), ".:!?")
	switch {
	case next == '(' || next == '[' && !strings.HasPrefix(s.text[end:], markerStem) || next == '{':
		return false
	case len(value) >= 16 && looksRandom(value):
		return true
	case !only(bare, base64URL|dot):
		return !set.detached || kindsIn(bare)&(digit|symbol) != 0
	}
	inList := next == ',' || next == ')'
	isMember, isWord := strings.Contains(bare, "."), kindsIn(bare)&digit == 0
	if !set.detached && !set.spaced {
		return kindsIn(s.text[set.name.start:set.name.end])&lower == 0 || !isWord || !isMember && !inList
	}
	if isMember || set.spaced && next == ';' {
		return false
	}
	if !isWord {
		return true
	}
	// A plain word counts only as the whole of a line's setting, as in YAML.
	after := skip(s.text, end, blank)
	endsLine := after == len(s.text) || is(s.text[after], newline) || s.text[after] == '\\' || s.text[after] == '#'
	if set.flag {
		return set.holds == password && (endsLine || s.text[after] == '-')
	}
	before := at(s.text, skipBack(s.text, set.name.start, blank|joiner, longestName)-1)
	return endsLine && bare == value && !is(before, alnum|dot|slash) && (!set.spaced || set.holds == password && only(value, lower))
}

// quotedValue masks a value in quotes. Whether a shell would take the quote to
// open a string or to close one is unknown, so operators stay, and so does all
// that could be a command.
func (s *scanner) quotedValue(set setting) int {
	text, end := s.text, set.value
	for end < len(text) && text[end] != set.quote && text[end] != '\\' && !is(text[end], newline) {
		end++
	}
	value, first := text[set.value:end], s.wordEnd(set.value, wordByte)
	if first >= end {
		if set.holds.fits(value) {
			s.add(set.value, end)
		}
		return end
	}
	if from, ok := set.holds.inMember(value); ok && set.quote == '"' && s.data() {
		s.add(set.value+from, end)
		return end
	}
	if kindsIn(value)&blank != 0 || !set.holds.fits(value) {
		if word := text[set.value:first]; kindsIn(word)&digit != 0 && set.holds.fits(word) {
			s.add(set.value, first)
		}
		return end
	}
	if first > set.value && !isPlaceholder(text[set.value:first]) {
		s.add(set.value, first)
	}
	for i := first; i < end; i++ {
		if c := text[i]; c == '`' || c == '{' || c == '$' || c == '[' && strings.HasPrefix(text[i:], markerStem) {
			break
		}
		piece := text[i+1 : max(i+1, min(end, s.wordEnd(i+1, wordByte)))]
		if !only(piece, lower|digit|joiner|dot) && kindsIn(piece)&slash == 0 {
			s.add(i+1, i+1+len(piece))
		}
		i += len(piece)
	}
	return end
}

type answer uint8

const (
	unknown answer = iota
	yes
	no
)

// data reports whether the whole text is a JSON document that runs nothing,
// even if a shell is given it.
func (s *scanner) data() bool {
	if s.isData == unknown {
		s.isData = no
		first := at(s.text, skip(s.text, 0, blank|newline))
		if (first == '{' || first == '[') && !strings.Contains(s.text, "$(") && !strings.Contains(s.text, "`") && jsontext.Value(s.text).IsValid() {
			s.isData = yes
		}
	}
	return s.isData == yes
}
