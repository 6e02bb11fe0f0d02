package condition

import (
	"fmt"
	"strings"

	"github.com/hookweir/hookweir/schema/regex"
)

func compilePattern(source string) (*regex.Pattern, error) {
	p, err := regex.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("bad regular expression: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return p, nil
}

func (in *Input) matches(text string, p *regex.Pattern) (bool, error) {
	in.spend(len(text) / bytesPerStep)
	if in.searched.Text != text {
		in.searched = regex.Haystack{Text: text}
	}
	if !p.MayMatch(&in.searched) {
		return false, nil
	}
	in.spend(len(text) / costlyBytesPerStep)
	return p.Match(text), nil
}
