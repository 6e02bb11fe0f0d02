package hookform

import (
	"flag"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

const (
	head  = "# Policy.\nhooks:\n  # The first.\n"
	first = "  - name: a\n    events: [tool.before] # why\n    rule: {decision: deny, reason: No.}\n"
	last  = "\n  # The second.\n  - name: b\n    events: [run.start]\n    command:\n      run: [./guard.sh]\n      dialect: claude\n"
	foot  = "\n# Kept.\nrecord:   {mask: [card]}\n"
)

// edit submits a hook's form as it was shown, but for the changes.
func edit(t require.TestingT, text, name string, changes url.Values) string {
	form, err := Open(text, name)
	require.NoError(t, err)
	sent := url.Values{}
	for field := range form.fields() {
		if sent[field.Key] = field.Values; field.Kind != Checks {
			sent.Set(field.Key, field.Value())
		}
	}
	maps.Copy(sent, changes)
	text, err = form.Submit(sent)
	require.NoError(t, err)
	return text
}

func TestAnEditTouchesOnlyWhatChanged(t *testing.T) {
	const text = head + first + last + foot
	assert.Equal(t, text, edit(t, text, "a", nil))
	assert.Equal(t, text, edit(t, text, "b", nil))
	assert.Equal(t, strings.Replace(text, "deny", "ask", 1), edit(t, text, "a", url.Values{"rule.decision": {"ask"}}))
	assert.Equal(t, strings.Replace(text, "./guard.sh", "./check, -v", 1), edit(t, text, "b", url.Values{"command.run": {"./check\r\n-v"}}),
		"a key that the form lacks is kept")
	assert.Equal(t, strings.Replace(text, "rule: {decision: deny, reason: No.}", "service: risk", 1), edit(t, text, "a", url.Values{"action": {"service"}, "service": {"risk"}}))
}

func TestAddingAndRemoving(t *testing.T) {
	const added = "  - name: c\n    events: [tool.before]\n    rule:\n      decision: deny\n"
	named := url.Values{"name": {"c"}}
	assert.Equal(t, head+first+last+"\n"+added+foot, edit(t, head+first+last+foot, "", named))
	for _, none := range []string{"", "hooks: []\n", "hooks:\n"} {
		assert.Equal(t, "hooks:\n"+added, edit(t, none, "", named))
	}

	text, err := Remove(head+first+last+foot, "a")
	require.NoError(t, err)
	assert.Equal(t, head+last+foot, text)
	text, err = Remove(text, "b")
	require.NoError(t, err)
	assert.YAMLEq(t, "{hooks: [], record: {mask: [card]}}", text)
}

func TestWhatTheFormCannotEditIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"hooks: [":                              "mend the draft's YAML",
		"hooks: none":                           "no plain list",
		"hooks: [{name: b}]":                    "no hook",
		"hooks: [{name: a, events: &e [x, y]}]": "anchors",
	} {
		_, err := Open(text, "a")
		assert.ErrorContains(t, err, want)
	}
}

func TestTypedTextStaysOneValue(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", " ", "\n", "\n  - name: x", ": ", "#", "'", `"`, "{", "}", "[", ",", "&a", "*a", "|", "---", "true", "12", "\u2028", "é"})
	rapid.Check(t, func(t *rapid.T) {
		reason := strings.TrimSpace(strings.Join(rapid.SliceOf(pieces).Draw(t, "reason"), ""))
		name := rapid.SampledFrom([]string{"a", ""}).Draw(t, "hook")
		var config struct {
			Hooks []struct{ Rule struct{ Reason string } }
		}
		require.NoError(t, yaml.Unmarshal([]byte(edit(t, head+first+last+foot, name, url.Values{"rule.reason": {reason}})), &config))
		at := map[string]int{"a": 0, "": 2}[name]
		require.Len(t, config.Hooks, max(at+1, 2))
		assert.Equal(t, reason, config.Hooks[at].Rule.Reason)
	})
}
