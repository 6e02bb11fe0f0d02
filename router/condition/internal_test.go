package condition

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookweir/hookweir/schema"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestPrefilterNeverChangesTheAnswer(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "ks", "ask", "(?i:ska)", "S", "é", "|", "(?i)", "(a|ks)", "(?i:sk)", "(é|)", "(ak)*", "k?", "(sa)+", "a{0,2}", "s{2}", ".", "^", `\b`, "[ak]"})
	letters := rapid.OneOf(rapid.StringMatching(`[aAkKsS]{0,30}`), rapid.StringMatching(`[aAkK\x{212a}sS\x{17f}éÉ ]{0,30}`))
	rapid.Check(t, func(t *rapid.T) {
		p, err := compilePattern(strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(t, "pattern"), ""))
		require.NoError(t, err)
		in := &Input{budget: baseBudget}
		for _, text := range rapid.SliceOfN(letters, 50, 50).Draw(t, "texts") {
			text += strings.Repeat(" ", minIndexed)
			for range searchesBeforeIndex + 1 { // without the index, then with it
				got, _ := in.matches(text, p)
				require.Equal(t, p.MatchString(text), got, "%s on %q", p, text)
			}
		}
	})
}

func TestRulesShareOneParse(t *testing.T) {
	const script = "make && rm -f *.o"
	in := NewInput(&schema.Event{Data: `{"toolName":"Bash","arguments":{"command":"` + script + `"}}`})
	guard, err := SelfProtection(t.TempDir(), "")
	require.NoError(t, err)
	rules := []*Condition{guard}
	for _, expr := range []string{`shell.runs(tool.command, "a")`, `shell.runs(data.arguments.command, "b")`, `shell.only(tool.command, ["c"])`} {
		c, err := Compile(expr, Options{})
		require.NoError(t, err)
		rules = append(rules, c)
	}
	for _, rule := range rules {
		_, err := rule.Match(in)
		require.NoError(t, err)
	}
	require.Equal(t, len(script), in.parsed)
}
