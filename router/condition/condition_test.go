package condition_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/condition"
	"github.com/hookweir/hookweir/schema"
)

func event(data string) *schema.Event {
	return &schema.Event{
		Name: schema.EventToolBefore, Agent: "shop", Caller: "key", Session: "s-7", Source: "/shop",
		Time: time.Date(2027, 1, 2, 15, 0, 0, 0, time.UTC), Data: schema.JSON(data),
	}
}

func bash(command string) *schema.Event {
	return event(`{"toolName":"Bash","arguments":{"command":` + string(schema.Text(command)) + `},"metadata":{"cwd":"/srv/shop"}}`)
}

func match(t *testing.T, expr string, e *schema.Event) (bool, error) {
	t.Helper()
	c, err := condition.Compile(expr, condition.Options{Records: true})
	require.NoError(t, err, expr)
	return c.Match(condition.NewInput(e))
}

// holds checks each expression and its negation, so that neither answer is a default.
func holds(t *testing.T, e *schema.Event, exprs ...string) {
	t.Helper()
	for _, expr := range exprs {
		for written, want := range map[string]bool{expr: true, "!(" + expr + ")": false} {
			got, err := match(t, written, e)
			if assert.NoError(t, err, written) {
				assert.Equal(t, want, got, written)
			}
		}
	}
}

func TestVariables(t *testing.T) {
	holds(t, event(`{"toolName":"mcp__fs__write_file","extra":1,"metadata":{"cwd":"/srv","team":"a"},
		"arguments":{"path":"a/../b.env","tags":["x","y"],"none":null,"to":{"a-b":"é\n"},"items":[{"n":1},{"n":2.5}]}}`),
		`event.name == "tool.before" && event.agent == "shop" && event.caller == "key" && event.session == "s-7" && event.source == "/shop"`,
		`event.time.getHours("Europe/Paris") == 16`, `event["agent"] == "shop" && has(tool.server)`,
		`tool.name == data.toolName && tool.kind == "mcp" && tool.server == "fs" && tool.command == "" && tool.paths == ["/srv/b.env"]`,
		`data["extra"] == 1`, `has(data.extra) && data.extra == 1`, `"extra" in data`, `data.metadata.team == "a"`,
		`data.arguments.none == null`, `data.arguments.to["a-b"] == "é\n"`, `data.arguments.?missing.orValue(3) == 3`,
		`data.arguments.to == {"a-b": "é\n"} && {"a-b": "é\n"} == data.arguments.to`, `data.metadata == {"cwd": "/srv", "team": "a"}`,
		`data.arguments.items.exists(i, i.n > 2)`, `data.arguments.items.map(i, i.n).filter(n, n < 2) == [1]`,
		`data.arguments.map(k, k)[0] == "path"`, `data.metadata.exists(k, v, v == "a")`, `size(data.arguments) == 5`,
		`type(data.arguments) == map && type(data.arguments.tags) == list`, `json.encode(data.arguments).contains("b.env")`,
		`sets.intersects(data.arguments.tags, ["y"])`, `data.arguments.tags.join("-").upperAscii().replace("-", "+").split("+") == ["X", "Y"]`,
		`cel.bind(a, data.arguments, a.path.endsWith(".env"))`, `[{"x": 1}].all(data, data.x == 1)`,
		`["^z", "env$"].exists(p, data.arguments.path.matches(p))`, `matches(data.toolName, "(?i)WRITE")`,
		`cidr("10.0.0.0/8").containsIP("10.1.2.3")`, `data.arguments.tags.exists(x, x in ["y", "z"] && size(x) == 1)`,
	)
}

func TestAbsentFieldsReadAsEmpty(t *testing.T) {
	for _, data := range []string{`{}`, `{"metadata":null,"subAgent":null,"arguments":null}`} {
		holds(t, event(data),
			`data.subAgent == "" && data["prompt"] == "" && data.iteration == 0 && !data.isValidation && data.messages == []`,
			`data.metadata.userId == "" && data.metadata["cwd"] == "" && size(data.inputs) == 0 && data.reported.decision == ""`,
			`!has(data.subAgent) && !has(data.metadata.userId) && !has(data.arguments.x) && !has(data.payload.x)`,
			`tool.name == "" && tool.kind == "" && tool.paths == [] && !data.result.contains("x")`,
			`!shell.runs(tool.command, "ls") && !shell.only(tool.command, ["ls"])`,
		)
	}
}

func TestNumbers(t *testing.T) {
	holds(t, event(`{"arguments":{"id":9007199254740993,"same":9007199254740993.0,"big":18446744073709551615,"n":500,"d":500.5,"whole":5e2,"huge":1e999}}`),
		`data.arguments.id == 9007199254740993 && data.arguments.id != 9007199254740992 && data.arguments.id > 9007199254740992`,
		`data.arguments.same != 9007199254740992 && data.arguments.big == 18446744073709551615u && data.arguments.big > data.arguments.id`,
		`data.arguments.n == 500.0 && data.arguments.n < 500.01 && data.arguments.d > 500 && data.arguments.whole == 500`,
		`data.arguments.whole in [1, 500] && data.arguments.n in [500.0] && !(data.arguments.id in [9007199254740992])`,
		`data.arguments.n * 1.5 == 750 && data.arguments.d - data.arguments.n == 0.5 && data.arguments.d * 2 > 1000`,
		`data.arguments.huge > 500 && size(data.arguments) > 1.5 && size(data.arguments) == 7.0 && data.arguments.d * 2 * 0.5 == 500.5`,
	)
}

func TestRecords(t *testing.T) {
	ruling := schema.Ruling{Outcome: schema.Outcome{Decision: schema.Deny, Hook: "h"}, Revision: 4, Steps: []schema.Step{{Hook: "h"}}}
	holds(t, &schema.NewRecord(bash("ls"), ruling, time.Now()).Event,
		`data.outcome.decision == "deny" && data.outcome.code == "" && data.outcome.revision == 4 && data.outcome.approval.id == ""`,
		`data.outcome.steps.exists(s, s.hook == "h" && !s.shadow)`)
	holds(t, schema.NewNotice(schema.KeyChanged{Name: "ci", Action: "revoked"}), `event.name == "key.changed" && data.action == "revoked" && data.role == ""`)
}

func TestShellFunctions(t *testing.T) {
	holds(t, bash("git status && ls -l"),
		`shell.runs(tool.command, "ls") && !shell.runs(data.arguments.command, "git push")`,
		`["rm", "git status"].exists(c, shell.runs(tool.command, c))`,
		`shell.only(tool.command, ["git status", "ls"]) && !shell.only(tool.command, ["ls"]) && !shell.only(tool.command, [])`,
		`shell.only(tool.command, ["git", "l" + "s"]) && !shell.runs("pwd", "ls")`)
}

func TestFailuresAtRunTime(t *testing.T) {
	e := event(`{"toolName":"Bash","arguments":{"command":"echo 'open","n":"7","list":[1]}}`)
	for expr, want := range map[string]string{
		`data.arguments.amount > 500`:                   "no such key: amount",
		`data.metadata.team == "a"`:                     "no such key: team",
		`data.arguments.n > 5`:                          "a type that the condition does not expect",
		`data.arguments.n`:                              "must be true or false",
		`data.arguments.list.matches("1")`:              "matches takes a string",
		`"a".matches(data.arguments.command + "(")`:     "bad regular expression",
		`shell.runs(tool.command, "rm")`:                "does not parse",
		`!shell.only(tool.command, ["ls"])`:             "does not parse",
		`shell.only("ls", data.arguments.list)`:         "takes a string",
		`shell.runs(data.arguments.script, "rm")`:       "no such key: script",
		`data.arguments.list.exists(x, x.contains(""))`: "a type that the condition does not expect",
	} {
		got, err := match(t, expr, e)
		assert.ErrorContains(t, err, want, expr)
		assert.False(t, got, expr)
	}
}

func TestMistakesAreCaughtAtLoad(t *testing.T) {
	for expr, want := range map[string]string{
		` `:                                    "empty",
		`data.toolname == "x"`:                 "did you mean data.toolName?",
		`has(data.tool_name)`:                  "did you mean data.toolName?",
		`data.args.x == 1`:                     "unknown field data.args",
		`data.metadata.userID == "x"`:          "did you mean data.metadata.userId?",
		`tool.comand == "x"`:                   "did you mean tool.command?",
		`has(event.sesion)`:                    "did you mean event.session?",
		`data.prompt == "x"`:                   "data.prompt is not a field of tool.before",
		`data.extra == 1`:                      `data["extra"]`,
		`data.toolName.x == 1`:                 "has no field",
		`data.outcome.decision == "deny"`:      "only in records",
		`data.reported.steps.exists(s, s.hok)`: "did you mean s.hook?",
		`toolName == "x"`:                      "did you mean data.toolName?",
		`tool.command.startswith("x")`:         "did you mean startsWith?",
		`shell.run(tool.command, "x")`:         "shell.runs",
		`tool.kind == "shel"`:                  "did you mean shell?",
		`tool.kind in ["read", "edit"]`:        `never "edit"`,
		`event.name != "tool.befor"`:           "did you mean tool.before?",
		`tool.command`:                         "must be true or false",
		`data.toolName`:                        "must be true or false",
		`tool.command == 1`:                    "no matching overload",
		`tool.command = "x"`:                   "column 14",
		`tool.command.matches("(")`:            "bad regular expression",
		`tool.command.matches("\d")`:           "raw string",
		`regex.extract("a", "(").hasValue()`:   "bad regular expression",
		`shell.runs(tool.command, "a | b")`:    "one program",
		`shell.only(tool.command, ["a", ""])`:  "one program",
	} {
		_, err := condition.Compile(expr, condition.Options{Events: []schema.Name{schema.EventToolBefore}})
		if assert.ErrorContains(t, err, want, expr) {
			assert.NotContains(t, err.Error(), "\n")
		}
	}
}

func TestOptions(t *testing.T) {
	const runs = `shell.runs(tool.command, "ls")`
	first, err := condition.Compile(runs, condition.Options{})
	require.NoError(t, err)
	again, err := condition.Compile(runs, condition.Options{})
	require.NoError(t, err)
	assert.Same(t, first, again)
	assert.Equal(t, runs, first.String())

	_, err = condition.Compile(runs, condition.Options{Approves: true})
	require.ErrorContains(t, err, "use shell.only")
	_, err = condition.Compile(`data.payload.x == data.prompt`, condition.Options{Events: []schema.Name{schema.CustomEvent("a"), schema.EventPromptSubmit}})
	require.NoError(t, err)

	always, err := (*condition.Condition)(nil).Match(nil)
	require.NoError(t, err)
	assert.True(t, always)
}

func TestCostLimitStopsRunaways(t *testing.T) {
	e := event(`{"arguments":{"l":[` + strings.Repeat("1,", 5000) + `1],"s":"` + strings.Repeat("a", 100_000) + `"}}`)
	for _, expr := range []string{
		`data.arguments.l.all(a, data.arguments.l.all(b, a == b)) || true`,
		`data.arguments.l.map(a, data.arguments.l.filter(b, false)) == []`,
		`data.arguments.l.exists(a, data.arguments.s.contains("b"))`,
		`data.arguments.l.exists(a, 2 in data.arguments.l)`,
		`data.arguments.s.replace("a", data.arguments.s) == ""`,
		`data.arguments.s.split("").join(data.arguments.s) == ""`,
	} {
		_, err := match(t, expr, e)
		assert.ErrorContains(t, err, "cost limit", expr)
	}
}

func TestOrdinaryRulesFitTheLargestEvent(t *testing.T) {
	const half = schema.MaxEventSize/2 - 100
	text := strings.Repeat("some words here ", half/16)
	e := event(`{"prompt":"` + text + `","messages":[` + strings.Repeat(`{"role":"user","content":"hello there, world"},`, half/47) + `{"role":"tool","content":"end"}]}`)
	in := condition.NewInput(e)
	for _, expr := range []string{
		`!data.prompt.matches("(?i)secret\\s+key") && data.prompt.lowerAscii().replace("some", "any").contains("any")`,
		`!["a1", "b2", "c3", "d4", "e5", "f6", "g7", "h8"].exists(w, data.prompt.contains(w))`,
		`data.messages.exists(m, m.role == "tool" && m.content.matches("^end$"))`,
		`data.messages.filter(m, m.role == "user").map(m, m.content).join(" ").size() > 1000`,
	} {
		c, err := condition.Compile(expr, condition.Options{})
		require.NoError(t, err)
		got, err := c.Match(in)
		require.NoError(t, err, expr)
		assert.True(t, got, expr)
	}
}

func TestConditionsAreSharedBetweenGoroutines(t *testing.T) {
	c, err := condition.Compile(`["rm", "ls 7"].exists(p, shell.runs(tool.command, p)) && data.arguments.command.matches("(?i)LS")`, condition.Options{})
	require.NoError(t, err)
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			got, err := c.Match(condition.NewInput(bash(fmt.Sprint("ls ", i))))
			assert.NoError(t, err)
			assert.Equal(t, i == 7, got)
		})
	}
	group.Wait()
}

func TestConditionsOnOneInputKeepTheirFieldsApart(t *testing.T) {
	in := condition.NewInput(event(`{"toolName":"t","arguments":{"a":"one","b":"two","n":1,"inner":{"arguments":{"a":"three"}}}}`))
	for _, expr := range []string{
		`data.arguments.a.matches("^one$")`,
		`matches(data.arguments.b, "^two$")`,
		`shell.runs(data.arguments.a, "one") && !shell.runs(data.arguments.b, "one")`,
		`data.arguments.a.matches("^one$")`,
		`[data.arguments.inner].all(data, data.arguments.a.matches("^three$"))`,
		`(data.arguments.n == 1 ? data.arguments.b : data.arguments.a).matches("^two$")`,
		`data.arguments.a.matches("^one$")`,
	} {
		c, err := condition.Compile(expr, condition.Options{})
		require.NoError(t, err, expr)
		holds, err := c.Match(in)
		require.NoError(t, err, expr)
		assert.True(t, holds, expr)
	}
}
