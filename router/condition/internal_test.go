package condition

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
)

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
