package regex

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// anyOf is met by a text that holds one of its literals.
type anyOf []literal

func (a anyOf) metBy(h *Haystack) bool {
	for _, l := range a {
		if h.holds(l) {
			return true
		}
	}
	return false
}

// needsOf returns what a text must hold to match, the most telling first.
func needsOf(re *syntax.Regexp) []anyOf {
	var needs []anyOf
	switch re.Op {
	case syntax.OpLiteral:
		need := literal{string(re.Rune), re.Flags&syntax.FoldCase != 0}
		if need.folded {
			need.text = foldCase(need.text)
		}
		if !slices.Contains(re.Rune, utf8.RuneError) { // which also matches invalid bytes
			needs = []anyOf{{need}}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if re.Op != syntax.OpRepeat || re.Min > 0 {
			needs = needsOf(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, part := range re.Sub {
			needs = append(needs, needsOf(part)...)
		}
		slices.SortStableFunc(needs, func(a, b anyOf) int { return b.shortest() - a.shortest() })
	case syntax.OpAlternate:
		var either anyOf
		for _, branch := range re.Sub {
			own := needsOf(branch)
			if len(own) == 0 {
				return nil
			}
			either = append(either, own[0]...)
		}
		needs = []anyOf{either}
	}
	return needs
}

func (a anyOf) shortest() int {
	return len(slices.MinFunc(a, func(x, y literal) int { return len(x.text) - len(y.text) }).text)
}
