package regex

import (
	"math"
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// alphabet has the bytes that a match may be made of. Beyond ASCII it has all or none.
type alphabet [256]bool

func (a *alphabet) add(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			a.addRange(r, r)
			for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				a.addRange(other, other)
			}
		}
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			a.addRange(re.Rune[i], re.Rune[i+1])
		}
	case syntax.OpAnyCharNotNL:
		a.addRange(0, '\n'-1)
		a.addRange('\n'+1, unicode.MaxRune)
	case syntax.OpAnyChar:
		a.addRange(0, unicode.MaxRune)
	}
	for _, part := range re.Sub {
		a.add(part)
	}
}

func (a *alphabet) addRange(low, high rune) {
	if high >= utf8.RuneSelf {
		low, high = min(low, utf8.RuneSelf), math.MaxUint8
	}
	for b := low; b <= high; b++ {
		a[b] = true
	}
}

// shortestOf returns the fewest characters in a match.
func shortestOf(re *syntax.Regexp) (count int) {
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1
	case syntax.OpRepeat:
		return re.Min * shortestOf(re.Sub[0])
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, part := range re.Sub {
			count += shortestOf(part)
		}
	case syntax.OpAlternate:
		count = math.MaxInt
		for _, branch := range re.Sub {
			count = min(count, shortestOf(branch))
		}
	}
	return count
}
