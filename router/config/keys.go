package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/hookweir/hookweir/router/condition"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/mask"
)

var configKeys = section[Config]{
	keyOf("hooks", "The hooks that judge events, in order. [] means none.", entries("hook", hookForm), func(c *Config, v []Hook) { c.Hooks = v }),
	keyOf("observers", "Who is told of records after the fact.", orNothing(entries("observer", observerForm)), func(c *Config, v []Observer) { c.Observers = v }),
	keyOf("record", "What the journal keeps.", recordKeys.form(Default().Record, finishRecord), func(c *Config, v *Record) { c.Record = *v }),
	keyOf("tests", "Events and their expected outcomes, for check and apply.", orNothing(entries("test", testForm)), func(c *Config, v []Test) { c.Tests = v }),
	keyOf("selfProtection", "Deny tool calls that administer hookweir or touch its files. Default: true.", boolean, func(c *Config, v bool) { c.SelfProtection = v }),
}

func readConfig(cfg *Config, root value) {
	has := configKeys.fill(cfg, root)
	if len(root.errors) == 0 && len(cfg.Observers) == 0 && !has.any("hooks", "record", "selfProtection") {
		root.fail(0, saysNothing)
	}
}

func (has given) any(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return has[name].Node != nil })
}

// JSONSchema describes the config to editors. What only [Parse] can tell, such
// as whether a condition compiles, is beyond it.
func JSONSchema() *jsonschema.Schema {
	shape := configKeys.shape().CloneSchemas() // forms share their parts, and a schema is a tree
	shape.Schema, shape.Title = "https://json-schema.org/draft/2020-12/schema", "hookweir config"
	shape.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "Ignored; a place for YAML anchors."}}
	shape.MinProperties = new(1)
	return shape
}

// entries is the form of a list of hooks, observers or tests.
func entries[S any](noun string, entry form[*S]) form[[]S] {
	return form[[]S]{&jsonschema.Schema{Type: "array", Items: entry.shape}, func(v value) []S {
		if !v.is(yaml.SequenceNode, fmt.Sprintf(`a list, with "- " before each %s, or [] for none`, noun)) {
			return nil
		}
		var list []S
		lines := map[string]int{}
		for i, item := range v.items() {
			item.owner, item.key = fmt.Sprintf("%s %d", noun, i+1), ""
			if name := item.peek("name"); name != "" {
				item.owner = fmt.Sprintf("%s %.80q", noun, name)
				if first, taken := lines[name]; taken {
					item.errorf("duplicate name, first used on line %d", first)
				} else {
					lines[name] = item.line
				}
			}
			list = append(list, *entry.read(item))
		}
		return list
	}}
}

// peek returns the text of a mapping's key, and reports nothing.
func (v value) peek(name string) string {
	v.reader = new(reader)
	for _, m := range v.members() {
		if m.name == name {
			return m.Value
		}
	}
	return ""
}

// orNothing lets a list be left blank, as when its entries are commented out.
func orNothing[S any](list form[[]S]) form[[]S] {
	list.shape.Type, list.shape.Types = "", []string{"array", "null"}
	return form[[]S]{list.shape, func(v value) []S {
		if v.Tag == nullTag {
			return nil
		}
		return list.read(v)
	}}
}

const meansAll = "leave the key out to mean all"

var (
	detectors = listOf(oneOf("detector", mask.Detectors...))

	// As one glob, "Bash, Edit" or "Edit|Write" would guard nothing.
	globs = someOf(form[string]{text.shape, func(v value) string {
		if v.Style == 0 && strings.ContainsAny(v.Value, ",|") {
			v.errorf("%.80q is one glob; put a list in brackets, with commas, or put the glob in quotes", v.Value)
		} else if strings.Contains(v.Value, "|") {
			v.warnf(`in a glob, "|" stands for itself; list the alternatives`)
		}
		return text.read(v)
	}}, meansAll)

	agentGlobs = someOf(checked("a glob", text.shape, func(glob string) (string, error) {
		if !schema.ValidToken(strings.NewReplacer("*", "x", "?", "x").Replace(glob)) {
			return "", fmt.Errorf("%.80q matches nothing: a name is %s, and a glob adds * and ?", glob, schema.TokenRule)
		}
		return glob, nil
	}), meansAll)
)

// eventName is the form of an event's name; notices are a router's own records.
func eventName(notices bool) form[schema.Name] {
	var names []schema.Name
	for _, spec := range schema.Catalog() {
		if notices || !spec.Notice {
			names = append(names, spec.Name)
		}
	}
	listed := oneOf("event", names...)
	custom := &jsonschema.Schema{Type: "string", Pattern: `^custom(\.[A-Za-z0-9_-]{1,64})+$`}
	return form[schema.Name]{&jsonschema.Schema{AnyOf: []*jsonschema.Schema{listed.shape, custom}}, func(v value) schema.Name {
		switch spec := schema.Name(v.Value).Spec(); {
		case spec == nil || v.tagged():
			return listed.read(v)
		case spec.Notice && !notices:
			v.errorf("%s is a router's own record, which only observers get", spec.Name)
		}
		return schema.Name(v.Value)
	}}
}

// ParseEventName checks the name of an event that hooks can judge, with the
// messages that a config would get.
func ParseEventName(name string) (schema.Name, error) {
	r := new(reader)
	event := eventName(false).read(value{Node: &yaml.Node{Kind: yaml.ScalarNode, Value: name}, reader: r})
	if len(r.errors) > 0 {
		return "", r.errors
	}
	return event, nil
}

// distinct drops the names that another covers, so that nothing runs twice.
func distinct(names []schema.Name) []schema.Name {
	everyCustom, seen := slices.Contains(names, schema.AnyCustom), map[schema.Name]bool{}
	return slices.DeleteFunc(names, func(name schema.Name) bool {
		covered := seen[name] || everyCustom && name != schema.AnyCustom && schema.AnyCustom.Covers(name)
		seen[name] = true
		return covered
	})
}

// when is a key that is read last, by [given.condition]: what a condition may
// mention depends on the other keys.
func when[S any]() key[S] {
	return keyOf("when", "A CEL condition over data, event and tool.", form[bool]{&jsonschema.Schema{Types: []string{"string", "boolean"}}, func(value) bool { return true }}, func(*S, bool) {})
}

func (has given) condition(opts condition.Options) *condition.Condition {
	v, ok := has["when"]
	if !ok {
		return nil
	}
	expr := text.read(v)
	if expr == "" {
		return nil
	}
	compiled, err := condition.Compile(expr, opts)
	if err != nil {
		v.errorf("%v", err)
	}
	return compiled
}

var observerForm = section[Observer]{
	keyOf("name", "Names the observer and its place in the feed.", token, func(o *Observer, v string) { o.Name = v }).as(required),
	keyOf("events", "The records that it gets. Default: all.", someOf(eventName(true), meansAll), func(o *Observer, v []schema.Name) { o.Events = distinct(v) }),
	keyOf("agents", "Globs of agent names. Default: all.", agentGlobs, func(o *Observer, v []string) { o.Agents = v }),
	keyOf("tools", "Globs of tool names. Default: all.", globs, func(o *Observer, v []string) { o.Tools = v }),
	when[Observer](),
	keyOf("timeout", "How long one delivery may take. Default: 15s.", duration, func(o *Observer, v time.Duration) { o.Timeout = v }),
	keyOf("http", "Post each record to a webhook.", httpForm, func(o *Observer, v *HTTP) { o.HTTP = v }).as(action),
	keyOf("command", "Run a program with each record on its standard input.", commandForm, func(o *Observer, v *Command) { o.Command = v }).as(action),
	keyOf("file", "Append each record to a JSON Lines file.", fileForm, func(o *Observer, v *File) { o.File = v }).as(action),
}.form(Observer{Timeout: DefaultObserverTimeout}, func(o *Observer, v value, has given) {
	o.Line = v.line
	o.When = has.condition(condition.Options{Events: o.Events, Records: true})
})

var recordKeys = section[Record]{
	keyOf("mask", "The detectors that run over every record. Default: [secrets].", detectors, func(r *Record, v []mask.Detector) { r.Mask = v }),
	keyOf("omit", "Keep only a digest of these events' targets.", listOf(eventName(false)), func(r *Record, v []schema.Name) { r.Omit = distinct(v) }),
	keyOf("retain", "Prune records that are older. Default: keep for ever.", duration, func(r *Record, v time.Duration) { r.Retain = v }),
}

func finishRecord(r *Record, _ value, has given) {
	for _, name := range r.Omit {
		if name.Spec().Target == "" {
			has["omit"].errorf("%s has no target to omit", name)
		}
	}
	if r.Retain > 0 && r.Retain < 24*time.Hour {
		has["retain"].warnf("records are removed after only %s (m is minutes, d is days)", r.Retain)
	}
}

var testForm = section[Test]{
	keyOf("name", "Names the test in reports.", text, func(t *Test, v string) { t.Name = v }),
	keyOf("event", "The event to judge.", eventName(false), func(t *Test, v schema.Name) { t.Event = v }).as(required),
	keyOf("agent", "The agent that sends it. Default: test.", token, func(t *Test, v string) { t.Agent = v }),
	keyOf("data", "The event's data.", form[schema.JSON]{&jsonschema.Schema{Type: "object"}, readJSON}, func(t *Test, v schema.JSON) { t.Data = v }),
	keyOf("expect", "The keys of the outcome that must match.", expectForm, func(t *Test, v *schema.JSON) { t.Expect = *v }).as(required),
}.form(Test{Agent: DefaultTestAgent, Data: "{}"}, func(t *Test, v value, has given) {
	t.Line = v.line
	switch {
	case t.Event == schema.AnyCustom:
		has["event"].errorf("name one custom event, such as custom.lookup")
	case has.any("data") && t.Data != "" && t.Data.Kind() != schema.Object:
		has["data"].errorf("must be a mapping of keys to values")
	}
})

var expectForm = section[schema.JSON]{
	expected("decision", oneOf("decision", schema.Decisions...)),
	expected("hook", anyText),
	expected("reason", anyText),
	expected("code", oneOf("code", schema.Codes...)),
	expected("value", anyJSON),
	expected("context", listOf(anyText)),
	expected("suppressOutput", boolean),
	expected("recovery", recoveryForm),
}.form("{}", func(_ *schema.JSON, v value, _ given) {
	if len(v.Content) == 0 {
		v.errorf("expects nothing; give at least a decision")
	}
})

func expected[T any](name string, f form[T]) key[schema.JSON] {
	return keyOf(name, "The outcome's "+name+".", f, func(expect *schema.JSON, v T) {
		encoded, _ := schema.ToJSON(v) // only what the form has read
		*expect = expect.With(name, encoded)
	})
}
