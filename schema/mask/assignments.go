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
	if set.holds == possible && hasSuffixFold(text[:name.end], "cookie") {
		return s.cookies(set.value)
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
		if typed := skip(text, skip(text, after, blank), letter); strings.HasPrefix(text[typed:], " = ") { // name: type = …
			after, set.spaced = typed+2, true
		}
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
	text := s.text
	value, next := text[set.value:end], at(text, end)
	bare := strings.TrimRight(strings.TrimLeft(value, "*!"), ".:!?")
	tight := !set.detached && !set.spaced
	isMember, isWord := strings.Contains(bare, "."), kindsIn(bare)&digit == 0
	switch {
	case tight && kindsIn(text[set.name.start:set.name.end])&lower == 0: // an environment variable
		return true
	case next == '(' || next == '{' || next == '[' && !strings.HasPrefix(text[end:], markerStem):
		return false
	case set.spaced && (isConstant(value) || strings.Contains(value, "::")):
		return false
	case !tight && is(value[0], lower) && is(value[len(value)-1], lower) && kindsIn(value)&upper != 0 && credentialNamed(value) != nothing:
		return false // another variable, such as testRSA2048PrivateKey
	case len(value) >= 10 && looksRandom(value) && (!isMember || len(value) >= 32):
		return true
	case !only(bare, base64URL|dot):
		return tight || kindsIn(bare)&(digit|symbol) != 0
	case tight:
		return !isWord || !isMember && next != ',' && next != ')'
	case isMember || set.spaced && next == ';':
		return false
	case !isWord:
		return true
	}
	// A plain word counts only as the whole of a line's setting, as in YAML.
	after := at(text, skip(text, end, blank))
	endsLine := after == 0 || is(after, newline) || after == '\\' || after == '#' || is(next, quote)
	switch {
	case set.flag:
		return set.holds == password && (endsLine || after == '-')
	case set.spaced: // an INI file's lines are not indented, and most code is
		return endsLine && set.holds == password && only(value, lower) && (set.name.start == 0 || is(text[set.name.start-1], newline))
	}
	before := at(text, skipBack(text, set.name.start, blank|joiner, longestName)-1)
	return endsLine && bare == value && !is(before, alnum|dot|slash)
}

func isConstant(value string) bool {
	value = strings.TrimPrefix(value, "-")
	return len(value) <= 18 && strings.HasPrefix(value, "0x") || len(value) <= 5 && only(value, digit)
}

// quotedValue masks a value in quotes.
func (s *scanner) quotedValue(set setting) int {
	text, end := s.text, set.value
	for end < len(text) && text[end] != set.quote && text[end] != '\\' && !is(text[end], newline) {
		end++
	}
	if set.quote == '<' && !strings.HasPrefix(text[end:], "</") { // not XML, but perhaps two redirections
		return set.value
	}
	value, first := text[set.value:end], min(end, s.wordEnd(set.value, wordByte|bracket))
	word := text[set.value:first]
	if _, ok := set.holds.inMember(value); ok && first < end && set.quote == '"' && s.data() {
		s.add(set.value, end)
	} else if kindsIn(value)&blank == 0 && set.holds.fits(value) {
		s.addPieces(set.value, end)
	} else if kindsIn(word)&digit != 0 && set.holds.fits(word) {
		s.add(set.value, first)
	}
	return first
}

// addPieces masks a secret that may hold shell operators. Whether a shell would
// take it as quoted is unknown, so the operators stay, and so does what follows
// one and could name a program or a file.
func (s *scanner) addPieces(start, end int) {
	for i := start; i < end; i++ {
		piece := s.text[i:min(end, s.wordEnd(i, wordByte|bracket))]
		if i == start || len(piece) > 2 && !only(piece, lower|digit|joiner|dot) && kindsIn(piece)&slash == 0 {
			s.add(i, i+len(piece))
		}
		if i += len(piece); !is(at(s.text, i), operator) {
			return
		}
	}
}

// cookies masks the values in a Cookie header that look random.
func (s *scanner) cookies(i int) int {
	for {
		end := s.wordEnd(i, wordByte)
		name, value, paired := strings.Cut(s.text[i:end], "=")
		if paired && possible.fits(value) {
			s.add(i+len(name)+1, end)
		}
		if !paired || at(s.text, end) != ';' {
			return end
		}
		i = skip(s.text, end+1, blank)
	}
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
