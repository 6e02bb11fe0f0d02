package regex

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func agreesWithRegexp(t require.TestingT, p *Pattern, text string) {
	var found [][]int
	for start, end := range p.Matches(text) {
		found = append(found, []int{start, end})
	}
	want := regexp.MustCompile(p.String()).FindAllStringIndex(text, -1)
	require.Equal(t, want, found, "%s on %q", p, text)
	require.Equal(t, want != nil, p.Match(text), "%s on %q", p, text)
	h := &Haystack{Text: text + strings.Repeat(" ", minIndexed)}
	for range searchesBeforeIndex + 1 { // without the index, then with it
		require.True(t, p.MayMatch(h) || want == nil, "%s on %q", p, text)
	}
}

func TestSkippingTextNeverChangesTheAnswer(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	pieces := rapid.SampledFrom([]string{
		"a", "ks", "ask", "(?i:ska)", "S", "é", "|", "(?i)", "(a|ks)", "(?i:sk)", "(é|)", "(ak)*", "k?", "(sa)+", "a{0,2}", "s{2}",
		".", "^", "$", "(?m)", "(?s)", `\b`, `\B`, "[ak]", "[^a]", `\s`, `\x{fffd}`,
	})
	letters := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "A", "k", "K", "\u212a", "s", "S", "\u017f", "é", "É", " ", "\n", "x", "\xc3", "ask", "ks"}), 0, 20)
	rapid.Check(t, func(t *rapid.T) {
		p, err := Compile(strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(t, "pattern"), ""))
		require.NoError(t, err)
		for _, text := range rapid.SliceOfN(letters, 50, 50).Draw(t, "texts") {
			agreesWithRegexp(t, p, strings.Join(text, ""))
		}
	})
}

func TestOnlyWhatCouldMatchIsSearched(t *testing.T) {
	p, err := Compile(`\b\d{3}-\d{2}-\d{4}\b`)
	require.NoError(t, err)
	var searched []string
	for _, window := range p.windows("on 2027-01-04, order 123456789012 was for x078-05-1120 and 078-05-1120") {
		searched = append(searched, window)
	}
	require.Equal(t, []string{"x078-05-1120 ", " 078-05-1120"}, searched)
}

func FuzzMatches(f *testing.F) {
	f.Add(`(?i)\bkey-[a-z]+$`, "a \u212aey-x\nkey-y")
	f.Add(`(?m)^\d{2}|é[^,]`, "12 34\n56é\xff,")
	f.Fuzz(func(t *testing.T, source, text string) {
		if p, err := Compile(source); err == nil {
			agreesWithRegexp(t, p, text)
		}
	})
}
