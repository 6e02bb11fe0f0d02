package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/mask"
)

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(text), "")
	require.NoError(t, err)
	return cfg
}

func everyKey(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/every-key.yaml")
	require.NoError(t, err)
	return string(text)
}

// hook returns a config whose one hook has these keys, from line 3 on.
func hook(keys ...string) string {
	return "hooks:\n  - name: h\n    " + strings.Join(keys, "\n    ") + "\n"
}

const (
	before = "events: [tool.before]"
	deny   = "rule: {decision: deny}"
)

func TestReadsEveryKey(t *testing.T) {
	dir := t.TempDir()
	cfg, err := config.Parse([]byte(everyKey(t)), filepath.Join(dir, "hookweir.yaml"))
	require.NoError(t, err)
	assert.Empty(t, cfg.Warnings)
	require.Len(t, cfg.Hooks, 7)

	assert.Equal(t, config.Hook{
		Name: "load-customer", Line: 2, Events: []schema.Name{"run.start"}, Agents: schema.Globs{"bank-*"}, Scope: config.ScopeTop,
		Inputs: map[string]api.Need{"customerId": api.Trusted}, Service: "customer-story", Rewrites: true,
		Timeout: 500 * time.Millisecond, SkipOnFailure: true, MaxContinuations: 3, Approval: config.Approval{Expires: 5 * time.Minute},
	}, cfg.Hooks[0])
	refunds := cfg.Hooks[1]
	assert.Equal(t, "data.arguments.amount > 500", refunds.When.String())
	assert.Equal(t, &schema.Verdict{Decision: schema.Ask, Reason: "Refund above 500."}, refunds.Rule)
	assert.Equal(t, config.Approval{Approvers: schema.Globs{"finance-*"}, Expires: 4 * time.Hour}, refunds.Approval)
	assert.Equal(t, []any{config.ScopeAll, 5 * time.Second, false}, []any{refunds.Scope, refunds.Timeout, refunds.Rewrites})
	assert.Equal(t, &mask.Spec{Detect: []mask.Detector{"secrets", "card"}, Patterns: []string{`ACC-\d{8}`}}, cfg.Hooks[2].Redact)
	assert.True(t, cfg.Hooks[2].Rewrites)
	assert.Equal(t, &config.HTTP{URL: "https://dlp.example.com/check", SecretEnv: "DLP_SECRET"}, cfg.Hooks[3].HTTP)
	assert.True(t, cfg.Hooks[3].Shadow)
	assert.Equal(t, &config.Command{Run: []string{filepath.Join(dir, "guard.sh"), "./as-is"}, Dir: dir, Dialect: "claude"}, cfg.Hooks[4].Command)
	assert.Equal(t, &schema.Verdict{Context: []string{"Try once more."}, Recovery: &schema.Recovery{Action: schema.Retry, Retries: 2}}, cfg.Hooks[5].Rule)
	assert.Equal(t, schema.Globs{"research-*"}, cfg.Hooks[5].SubAgents)
	assert.Equal(t, config.ScopeSub, cfg.Hooks[5].Scope)
	assert.Equal(t, 0, cfg.Hooks[6].MaxContinuations)

	require.Len(t, cfg.Observers, 2)
	assert.Equal(t, []schema.Name{"agent.publish", "config.changed"}, cfg.Observers[0].Events)
	assert.Equal(t, 3*time.Second, cfg.Observers[0].Timeout)
	assert.Equal(t, filepath.Join(dir, "denials.jsonl"), cfg.Observers[1].File.Path)
	assert.Equal(t, config.Record{Mask: []mask.Detector{"secrets", "iban"}, Omit: []schema.Name{"model.before"}, Retain: 400 * 24 * time.Hour}, cfg.Record)
	assert.False(t, cfg.SelfProtection)
	assert.Equal(t, []config.Test{{
		Name: "a large refund waits", Line: 55, Event: "tool.before", Agent: "bank-1",
		Data: `{"toolName":"refund","arguments":{"amount":950}}`, Expect: `{"decision":"ask","hook":"big-refunds"}`,
	}}, cfg.Tests)
}

// A refusal is structural if the JSON Schema can tell it too.
var refusals = []struct {
	text, want string
	structural bool
}{
	{"", `the config is empty; to run without hooks, write "hooks: []"`, true},
	{"# nothing yet\n---\n", "the config is empty", true},
	{"{}", "the config is empty", true},
	{"observers: []\ntests: []", "the config is empty", false},
	{"hooks:\n", "line 1: hooks: has no value", true},
	{"hooks:\n  name: h", `line 1: hooks: must be a list, with "- " before each hook`, true},
	{"- name: h", "line 1: must be a mapping with the keys hooks,", true},
	{"hooks: []\n---\nhooks: []", "line 2: a second YAML document", false},
	{"hooks: []\nhooks: []", `line 2: repeated key "hooks", first given on line 1`, false},
	{"hook: []", `line 1: unknown key "hook"; did you mean "hooks"?`, true},
	{"hooks: []\nrecord: {mask: [secret]}", `line 2: record.mask: unknown detector "secret"; did you mean "secrets"?`, true},
	{"hooks: []\nrecord: {omit: [session.end]}", "session.end has no target", false},
	{"hooks: []\nrecord: {retain: 400}", "400 needs a unit", true},
	{"hooks: []\nselfProtection: maybe", "must be true or false", true},
	{"hooks: &a [*a]", "aliases contain themselves", false},
	{"hooks:\n\t- name: h", "line 2: not valid YAML: found character that cannot start any token; indent with spaces", false},
	{"hooks: []\n# caf\xe9", "line 2: this is not UTF-8", false},
	{"hooks: []\n# \x1b[0m", `line 2: YAML does not allow the control character "\x1b"`, false},
	{"```yaml\nhooks: []\n```", "line 1: not valid YAML: found character that cannot start any token; remove the Markdown fence", false},
	{"hooks:\n  - name:\u00a0h\n    " + before, "line 2: not valid YAML: mapping values are not allowed in this context; this line holds a no-break space", false},
	{hook("evnts: [tool.before]", deny), `line 3: hook "h": unknown key "evnts"; did you mean "events"?`, true},
	{hook(deny), `line 2: hook "h": events is missing`, true},
	{hook("events: []", deny), "line 3: hook \"h\": events: the list is empty", true},
	{hook("events: [tool.befor]", deny), `unknown event "tool.befor"; did you mean "tool.before"?`, true},
	{hook("events: [custom.a b]", deny), `unknown event "custom.a b"`, true},
	{hook("events: [config.changed]", deny), "only observers get", true},
	{hook(before), "has no action; give one of: rule, redact, service, http, command", true},
	{hook(before, deny, "service: s"), "has several actions (rule, service)", true},
	{hook(before, deny, deny), `line 5: hook "h": repeated key "rule", first given on line 4`, false},
	{hook(before, deny) + "  - {name: h, events: run.start, service: s}", `line 5: hook "h": duplicate name, first used on line 2`, false},
	{"hooks: [{name: self-protection, events: run.start, service: s}]", "reserved", false},
	{"hooks: [{events: run.start, service: s}]", "hook 1: name is missing", true},
	{hook(before, "service: a.b"), `"a.b" must be 1 to 64 letters`, true},
	{hook(before, deny, "agents: []"), "leave the key out to mean all", true},
	{hook(before, deny, "tools:"), `line 5: hook "h": tools: has no value`, true},
	{hook(before, deny, "agents: a, b"), `"a, b" matches nothing`, false},
	{hook(before, deny, "tools: Bash, Edit"), "put a list in brackets", false},
	{hook(before, deny, "tools: [*_delete]"), "put a glob that begins with * in quotes", false},
	{hook(before, deny, "scope: top", "subAgents: [a]"), "contradicts scope: top", false},
	{hook(before, deny, "mode: shadw"), `did you mean "shadow"?`, true},
	{hook(before, deny, "onFailure: allow"), "expected one of: deny, skip", true},
	{hook(before, deny, "timeout: 500"), "500 needs a unit", true},
	{hook(before, deny, "timeout: 0s"), "must be more than zero", false},
	{hook(before, deny, "timeout: 1,5s"), "is not a duration", true},
	{hook(before, deny, "maxContinuations: -1"), "zero or more", true},
	{hook(before, deny, "inputs: {id: trust}"), `inputs.id: unknown need "trust"; did you mean "trusted"?`, true},
	{hook(before, deny, "when: data.toolName =="), `line 5: hook "h": when:`, false},
	{hook(before, deny, "when: data.toolNam == 'a'"), "toolName", false},
	{hook(before, deny, `when: ""`), "when: is empty", false},
	{hook(before, deny, "when: ! has(data.arguments.x)"), `takes a leading "!" for a tag`, false},
	{hook(before, deny, "when: !", "  has(data.arguments.x)"), `takes a leading "!" for a tag`, false},
	{hook(before, deny, "when: &not ! has(data.arguments.x)"), `takes a leading "!" for a tag`, false},
	{hook(before, deny, "when: !has(data.arguments.x)"), `takes a leading "!" for a tag`, false},
	{hook(before, deny, "when: true ? true : false"), `line 5: not valid YAML`, false},
	{hook(before, "rule: {decision: approve}", `when: shell.runs(tool.command, "ls")`), "approve", false},
	{hook(before, "rule: {decision: deny, reason: No, thanks}"), "put text that holds a comma in quotes", true},
	{hook(before, "rule: {decision: denied}"), `rule.decision: unknown decision "denied"`, true},
	{hook(before, "rule: {value: text}"), "must be of type object", false},
	{hook(before, "rule: {patch: {zip: 01234}}"), "01234 could be a number or text", false},
	{hook(before, "rule: {patch: {a: 1}}", "rewrites: false"), "cannot be false", false},
	{hook("events: [tool.before, run.start]", "rule: {decision: ask}"), `line 4: hook "h": rule: run.start does not allow ask`, false},
	{hook("events: tool.error", "rule: {recovery: {action: retry, retries: 0}}"), "at least 1", false},
	{hook("events: session.start", "service: s", "rewrites: true"), "session.start has nothing to rewrite", false},
	{hook("events: session.start", "redact: {detect: card}"), "session.start has nothing to rewrite", false},
	{hook(before, "redact: {detect: card}", "onFailure: skip"), `line 5: hook "h": onFailure: a redact hook cannot be skipped`, false},
	{hook(before, "redact: {detect: []}"), "masks nothing", false},
	{hook(before, "redact: {patterns: ['(']}"), "missing closing )", false},
	{hook(before, "http: {url: example.com/x}"), "must be a URL", true},
	{hook(before, "http: {url: 'https://example.com', secretEnv: $X}"), "name of an environment variable", true},
	{hook(before, "command: {run: []}"), "name a program", true},
	{hook(before, "command: {run: python3 guard.py}"), "is not given to a shell", false},
	{"observers: [{name: a b, file: {path: x}}]", "must be 1 to 64", true},
	{"observers: [{name: o, events: [], file: {path: x}}]", "leave the key out", true},
	{"hooks: []\ntests: [{event: run.start, expect: {}}]", "expects nothing", false},
	{"hooks: []\ntests: [{event: run.start, expect: {decisoin: deny}}]", `test 1: expect: unknown key "decisoin"; did you mean "decision"?`, true},
	{"hooks: []\ntests: [{event: run.start, data: [], expect: {decision: deny}}]", "data: must be a mapping", true},
}

func TestRefuses(t *testing.T) {
	for _, c := range refusals {
		cfg, err := config.Parse([]byte(c.text), "")
		assert.Nil(t, cfg, c.text)
		var problems config.Problems
		if assert.ErrorAs(t, err, &problems, c.text) {
			assert.ErrorContains(t, err, c.want, c.text)
			assert.Len(t, problems, 1, "one mistake, one message: %s", c.text)
		}
	}
}

func TestJSONSchemaAgreesWithTheLoader(t *testing.T) {
	resolved, err := config.JSONSchema().Resolve(nil)
	require.NoError(t, err)
	validate := func(text string) error {
		var instance any
		require.NoError(t, yaml.Unmarshal([]byte(text), &instance), text)
		return resolved.Validate(instance)
	}
	for _, text := range []string{everyKey(t), shorthand, "hooks: []"} {
		assert.NoError(t, validate(text))
	}
	for _, c := range refusals {
		if c.structural {
			assert.Error(t, validate(c.text), c.text)
		}
	}
}

func TestReportsEveryErrorInLineOrder(t *testing.T) {
	_, err := config.Parse([]byte(hook("when: nope", "events: [tool.befor]", "timeout: 5", deny)+"recrd: {}"), "a.yaml")
	var problems config.Problems
	require.ErrorAs(t, err, &problems)
	var lines []int
	for _, p := range problems {
		lines = append(lines, p.Line)
	}
	assert.Equal(t, []int{3, 4, 5, 7}, lines)
	assert.Contains(t, err.Error(), "\na.yaml:7: unknown key")
}

func TestMessagesDoNotRepeatASecret(t *testing.T) {
	secret := "whsec_" + "c2VjcmV0"
	_, err := config.Parse([]byte(hook(before, "http: {url: 'ftp://u:"+secret+"@example.com', secretEnv: "+secret+"}")), "")
	require.Error(t, err)
	assert.NotContains(t, err.Error(), secret)
}

func TestWarns(t *testing.T) {
	for text, want := range map[string]string{
		hook(before, "service: s", "inputs: {id: required}"):            `line 5: hook "h": inputs.id: is required and the hook names no agents`,
		hook(before, "rule: {reason: Never.}"):                          "no decision, so it allows",
		hook(before, deny, "approval: {expires: 1h}"):                   "never asks",
		hook("events: [run.start]", deny, "tools: [Bash]"):              "run.start names no tool",
		hook(before, "service: s", "inputs: {toolName: required}"):      "inputs.toolName: is ignored",
		hook(before, "service: s", "agents: a", "inputs: {b: trusted}"): "",
		"record: {retain: 6m}":                                          "m is minutes",
	} {
		warnings := parse(t, text).Warnings
		if want == "" {
			assert.Empty(t, warnings)
		} else if assert.Len(t, warnings, 1, text) {
			assert.Contains(t, warnings[0].String(), want)
		}
	}
	assert.Equal(t, map[string]api.Need{"id": api.Optional}, parse(t, hook(before, deny, "inputs: {toolName: required, id: optional}")).Hooks[0].Inputs)
}

const shorthand = `---
x-base: &base
  events: tool.before
  tools: &shells [Bash, 7]
  timeout: 1s
hooks:
  - <<: *base
    name: Große Beträge (EU)
    timeout: 1.5d
    rule: {patch: {id: 9007199254740993123, price: 1.10, big: 1e3, n: 1_000, on: 2026-01-02, no: no, q: "7", gone: null, t: True}}
  - name: 2
    events: [custom.*, custom.a, tool.after, tool.after]
    agents: "*"
    when: "! has(data.inputs.x)"
    command: {run: guard}
  - {<<: [{mode: shadow}, {mode: enforce}], name: c, events: tool.after, tools: *shells, redact: {detect: email}}
observers:
tests:
`

func TestAcceptsWhatPeopleWrite(t *testing.T) {
	hooks := parse(t, shorthand+"---\n").Hooks
	assert.Equal(t, []schema.Name{"tool.before"}, hooks[0].Events)
	assert.Equal(t, 36*time.Hour, hooks[0].Timeout)
	assert.Equal(t, schema.JSON(`{"id":9007199254740993123,"price":1.10,"big":1e3,"n":1000,"on":"2026-01-02","no":"no","q":"7","gone":null,"t":true}`), hooks[0].Rule.Patch)
	assert.True(t, hooks[0].Rewrites)
	assert.Equal(t, []schema.Name{"custom.*", "tool.after"}, hooks[1].Events)
	assert.Equal(t, []string{"guard"}, hooks[1].Command.Run)
	assert.Equal(t, schema.Globs{"Bash", "7"}, hooks[2].Tools)
	assert.True(t, hooks[2].Shadow)

	assert.False(t, parse(t, "selfProtection: off").SelfProtection)
	assert.Empty(t, parse(t, "record: {mask: []}").Record.Mask)
	assert.Equal(t, config.Default(), parse(t, "hooks: []"))
	assert.Equal(t, config.Default().Record.Mask, parse(t, "record: {retain: 1d}").Record.Mask)
}

func TestReadsAFileHoweverItWasSaved(t *testing.T) {
	clean := hook(before, "rule:", "  decision: deny", "  reason: |", "    Größer", "    als erlaubt")
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for _, saved := range []string{"\ufeff" + clean, windows, utf16} {
		assert.Equal(t, parse(t, clean), parse(t, saved))

		text, err := config.Text([]byte(saved), "")
		require.NoError(t, err)
		assert.Equal(t, parse(t, clean), parse(t, text))
	}
}

func TestRefusesAliasesThatMultiply(t *testing.T) {
	text := "hooks: []\nx-0: &a0 [x, x]\n"
	for i := 1; i < 64; i++ {
		text += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	_, err := config.Parse([]byte(text+"tests: [{event: run.start, data: {a: *a63}, expect: {decision: allow}}]"), "")
	assert.ErrorContains(t, err, "expand to too much")
}

func BenchmarkParse10000Hooks(b *testing.B) {
	text := []byte("hooks:\n")
	for i := range 10000 {
		text = fmt.Appendf(text, "  - {name: h%d, events: tool.before, when: 'tool.command.matches(\"^x%[1]d\")', %s}\n", i, deny)
	}
	for b.Loop() {
		_, err := config.Parse(text, "")
		require.NoError(b, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyKey(f))
	f.Add(shorthand)
	for _, c := range refusals {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := config.Parse([]byte(text), "")
		require.NotEqual(t, cfg == nil, err == nil)
		if cfg == nil {
			return
		}
		for _, h := range cfg.Hooks {
			require.NotEmpty(t, h.Name)
			require.NotEmpty(t, h.Events)
			require.True(t, h.Action() != "service" || h.Service != "")
		}
	})
}
