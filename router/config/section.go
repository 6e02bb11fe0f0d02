package config

import (
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

// key is one key of the mapping that describes an S.
type key[S any] struct {
	name  string
	shape *jsonschema.Schema
	read  func(*S, value)
	role  role
}

type role int

const (
	optional role = iota
	required
	action // exactly one such key must be given
)

// keyOf returns a key whose value has the form, and is handed to set.
func keyOf[S, T any](name, doc string, f form[T], set func(*S, T)) key[S] {
	shape := new(*f.shape)
	shape.Description = doc
	return key[S]{name: name, shape: shape, read: func(s *S, v value) { set(s, f.read(v)) }}
}

func (k key[S]) as(r role) key[S] {
	k.role = r
	return k
}

// section is a mapping with fixed keys.
type section[S any] []key[S]

// given holds the keys that a mapping has.
type given map[string]value

// fill reads the mapping into s.
func (keys section[S]) fill(s *S, v value) given {
	if !v.is(yaml.MappingNode, "a mapping with the keys "+strings.Join(keys.names(), ", ")) {
		return nil
	}
	has, misspelt := given{}, false
	for _, m := range v.members() {
		switch i := slices.IndexFunc(keys, func(k key[S]) bool { return k.name == m.name }); {
		case i >= 0:
			has[m.name] = m.value
			keys[i].read(s, m.value)
		case strings.HasPrefix(m.name, "x-") && v.owner == "" && v.key == "": // a home for anchors
		case m.Tag == nullTag && v.Style&yaml.FlowStyle != 0:
			m.key, misspelt = v.key, true
			m.errorf("unknown key %.80q; inside {}, put text that holds a comma in quotes", m.name)
		default:
			m.key, misspelt = v.key, true
			m.unknown("key", m.name, keys.names())
		}
	}
	// A missing key is most likely the misspelt one, which was just reported.
	for _, name := range keys.names(required) {
		if _, ok := has[name]; !ok && !misspelt {
			v.errorf("%s is missing", name)
		}
	}
	actions := keys.names(action)
	switch chosen := slices.DeleteFunc(slices.Clone(actions), func(name string) bool { return has[name].Node == nil }); {
	case len(chosen) > 1:
		v.errorf("has several actions (%s); give exactly one", strings.Join(chosen, ", "))
	case len(chosen) == 0 && len(actions) > 0 && !misspelt:
		v.errorf("has no action; give one of: %s", strings.Join(actions, ", "))
	}
	return has
}

// names returns the names of the keys with that role, or of all keys.
func (keys section[S]) names(roles ...role) []string {
	var names []string
	for _, k := range keys {
		if len(roles) == 0 || slices.Contains(roles, k.role) {
			names = append(names, k.name)
		}
	}
	return names
}

func (keys section[S]) shape() *jsonschema.Schema {
	shape := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{}, PropertyOrder: keys.names(),
		Required: keys.names(required), AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, k := range keys {
		shape.Properties[k.name] = k.shape
	}
	for _, name := range keys.names(action) {
		shape.OneOf = append(shape.OneOf, &jsonschema.Schema{Required: []string{name}})
	}
	return shape
}

// form returns the section as a value that starts from its defaults. Finish,
// if any, checks the keys against each other.
func (keys section[S]) form(defaults S, finish func(*S, value, given)) form[*S] {
	return form[*S]{keys.shape(), func(v value) *S {
		s := defaults
		if has := keys.fill(&s, v); has != nil && finish != nil {
			finish(&s, v, has)
		}
		return &s
	}}
}
