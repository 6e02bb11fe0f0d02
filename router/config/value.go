package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hookweir/hookweir/router/internal/suggest"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

// value is a YAML node, together with what messages about it need. Its
// methods report what is wrong and return a zero, so that reading goes on.
type value struct {
	*yaml.Node
	*reader
	owner string // such as `hook "no-destroy"`
	key   string // the path within the owner, such as rule.decision
	line  int
}

func (v value) problem(format string, args ...any) Problem {
	parts := slices.DeleteFunc([]string{v.owner, v.key, fmt.Sprintf(format, args...)}, func(s string) bool { return s == "" })
	return Problem{v.file, v.line, strings.Join(parts, ": ")}
}

func (v value) errorf(format string, args ...any) {
	v.errors = append(v.errors, v.problem(format, args...))
}

func (v value) warnf(format string, args ...any) {
	v.warnings = append(v.warnings, v.problem(format, args...))
}

// unknown reports a name that is not among the valid ones.
func (v value) unknown(what, name string, valid []string) {
	if nearest := suggest.Nearest(name, valid); nearest != "" {
		v.errorf("unknown %s %.80q; did you mean %q?", what, name, nearest)
	} else {
		v.errorf("unknown %s %.80q; expected one of: %s", what, name, strings.Join(valid, ", "))
	}
}

// at returns a node inside v, seen through its alias.
func (v value) at(n *yaml.Node) value {
	v.Node, v.line = n, n.Line
	if n.Kind == yaml.AliasNode {
		v.Node = n.Alias
	}
	return v
}

// is reports whether the value is of the kind, and says so if it is not.
func (v value) is(kind yaml.Kind, want string) bool {
	switch {
	case v.tagged():
		v.errorf(`YAML takes a leading "!" for a tag; put the whole value in single quotes`)
	case v.Tag == nullTag:
		v.errorf("has no value; it must be %s", want)
	case v.Kind != kind:
		v.errorf("must be %s", want)
	default:
		return true
	}
	return false
}

// tagged reports whether YAML dropped the start of a value, as in
// "when: ! has(x)", which would otherwise mean its opposite.
func (v value) tagged() bool {
	if v.Style&yaml.TaggedStyle != 0 {
		return !strings.HasPrefix(v.Tag, "!!") || !slices.Contains([]string{"str", "int", "float", "bool", "null", "seq", "map"}, v.Tag[2:])
	}
	return v.Kind == yaml.ScalarNode && v.bare[position{v.Line, v.Column}]
}

// items returns a list's items. Anything else stands for a list of one.
func (v value) items() []value {
	if v.Kind != yaml.SequenceNode || v.tagged() {
		return []value{v}
	}
	items := make([]value, len(v.Content))
	for i, n := range v.Content {
		items[i] = v.at(n)
	}
	return items
}

// member is one entry of a mapping.
type member struct {
	name string
	value
}

// members returns a mapping's entries in order, with those that "<<" merges in.
func (v value) members() []member {
	if !v.is(yaml.MappingNode, "a mapping of keys to values") {
		return nil
	}
	var own, merged []member
	lines := map[string]int{}
	for pair := range slices.Chunk(v.Content, 2) {
		key, entry := v.at(pair[0]), v.at(pair[1])
		switch first, repeated := lines[key.Value]; {
		case key.Tag == mergeTag:
			for _, source := range entry.items() {
				merged = append(merged, source.members()...)
			}
		case key.Kind != yaml.ScalarNode:
			key.errorf("a key must be text")
		case repeated:
			key.errorf("repeated key %.80q, first given on line %d", key.Value, first)
		default:
			lines[key.Value] = key.line
			entry.key, entry.line = strings.TrimPrefix(v.key+"."+key.Value, "."), key.line
			own = append(own, member{key.Value, entry})
		}
	}
	for _, m := range merged {
		if _, overridden := lines[m.name]; !overridden {
			lines[m.name] = m.line
			own = append(own, m)
		}
	}
	return own
}
