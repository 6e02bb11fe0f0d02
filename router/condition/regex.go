package condition

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// pattern is a regular expression together with the literals that every match
// holds. Most rules do not match most events, and a search for a literal shows
// that far sooner than the expression does.
type pattern struct {
	*regexp.Regexp
	needs []anyOf
}

// anyOf is met by a text that holds one of its literals.
type anyOf []literal

func compilePattern(source string) (*pattern, error) {
	re, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("bad regular expression: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &pattern{re, needsOf(tree)}, nil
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

func (in *Input) matches(text string, p *pattern) (bool, error) {
	in.spend(len(text) / bytesPerStep)
	if in.searched.text != text {
		in.searched = haystack{text: text}
	}
	for _, need := range p.needs {
		if !slices.ContainsFunc(need, in.searched.holds) {
			return false, nil
		}
	}
	in.spend(len(text) / costlyBytesPerStep)
	return p.MatchString(text), nil
}
