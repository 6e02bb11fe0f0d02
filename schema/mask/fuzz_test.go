package mask_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"
	"pgregory.net/rapid"

	"github.com/hookweir/hookweir/schema"
)

func init() { _ = flag.Set("rapid.seed", "1"); _ = flag.Set("rapid.checks", "5000") }

func FuzzText(f *testing.F) {
	for _, marked := range slices.Concat(secretCases, disguises, personalCases) {
		text, _ := expand(marked)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		masked := everything.Text(text)
		require.Equal(t, masked, everything.Text(masked))
	})
}

func FuzzJSON(f *testing.F) {
	for _, marked := range jsonCases {
		value, _ := expand(marked)
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, text string) {
		masked := everything.JSON(schema.JSON(text)) // must not panic, even on what is not JSON
		if value, err := schema.ParseJSON([]byte(text)); err == nil {
			_, err := schema.ParseJSON([]byte(masked))
			require.NoError(t, err)
			require.Equal(t, shape(value), shape(masked))
			require.Equal(t, masked, everything.JSON(masked))
		}
	})
}

func shape(value schema.JSON) string {
	out := string(value.Kind()) + "("
	for _, member := range value.Members() {
		out += shape(member)
	}
	for element := range value.Elements() {
		out += shape(element)
	}
	return out + ")"
}

// scripts are made of the pieces that a disguise would use.
var scripts = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"TOKEN=", "password=", `password="`, "password='", "password: ", `"password":"`, "--password ", "Authorization: Bearer ", "https://a:", "@host",
	"curl -u a:", "Cookie: a=", "sshpass -p ", "<password>", beginKey, keyLine, githubToken, "abc123", "Xy!", "4111111111111111", "a@example.com", "{", "}", "[", "]", ",",
	" ", "\n", ";", "|", "&", `"`, "'", `\`, "$(", "(", ")", "`", "<", ">", "#", "echo ", "rm -rf /",
	";reboot;", "$(reboot)", "`reboot`", "\nreboot\n", "|reboot ", "&reboot&", "<(reboot)",
}), 1, 9), func(pieces []string) string { return strings.Join(pieces, "") })

func TestWhatAShellWouldRunStaysVisible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		script := scripts.Draw(t, "script")
		masked := everything.Text(script)
		require.Equal(t, masked, everything.Text(masked))
		parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
		if err != nil {
			return
		}
		runs := map[string]int{}
		syntax.Walk(parsed, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				runs[call.Args[0].Lit()]++
			}
			return true
		})
		require.GreaterOrEqual(t, strings.Count(masked, "reboot"), runs["reboot"], masked)
		require.GreaterOrEqual(t, strings.Count(masked, "rm -rf /"), runs["rm"], masked)
	})
}
