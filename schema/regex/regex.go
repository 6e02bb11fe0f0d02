// Package regex runs users' regular expressions on only as much of a text as could
// match. Go's engine takes some 20 ms a megabyte, and most rules and masks
// match nothing in most events.
package regex

import (
	"iter"
	"regexp"
	"regexp/syntax"
)

// Pattern is a regular expression, with what every match of it is known to be like.
type Pattern struct {
	re       *regexp.Regexp
	needs    []anyOf
	alphabet alphabet
	shortest int // no match has fewer bytes
}

// Compile reads an expression in the syntax of package regexp.
func Compile(source string) (*Pattern, error) {
	re, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &Pattern{re: re, needs: needsOf(tree), shortest: shortestOf(tree)}
	p.alphabet.add(tree)
	return p, nil
}

func (p *Pattern) String() string { return p.re.String() }

// MayMatch is false if the text lacks a literal that every match holds. It is
// far quicker than [Pattern.Match], most of all for one pattern after another.
func (p *Pattern) MayMatch(h *Haystack) bool {
	for _, need := range p.needs {
		if !need.metBy(h) {
			return false
		}
	}
	return true
}

// Match reports whether the text holds a match.
func (p *Pattern) Match(text string) bool {
	for _, window := range p.windows(text) {
		if p.re.MatchString(window) {
			return true
		}
	}
	return false
}

// Matches yields the start and the end of each match.
func (p *Pattern) Matches(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for offset, window := range p.windows(text) {
			for _, match := range p.re.FindAllStringIndex(window, -1) {
				if !yield(offset+match[0], offset+match[1]) {
					return
				}
			}
		}
	}
}

// windows yields, with its offset, each run of the pattern's alphabet that could
// hold a match. A byte on either side lets ^, $ and \b see what they would in the
// whole text, and cannot itself be matched.
func (p *Pattern) windows(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if p.shortest == 0 {
			yield(0, text)
			return
		}
		for probe := p.shortest - 1; probe < len(text); probe += p.shortest {
			if !p.alphabet[text[probe]] {
				continue
			}
			start := probe
			for start > 0 && p.alphabet[text[start-1]] {
				start--
			}
			for probe < len(text) && p.alphabet[text[probe]] {
				probe++
			}
			from := max(start-1, 0)
			if probe-start >= p.shortest && p.MayMatch(&Haystack{Text: text[start:probe], brief: true}) && !yield(from, text[from:min(probe+1, len(text))]) {
				return
			}
		}
	}
}
