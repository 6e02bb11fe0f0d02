package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/hookweir/hookweir/schema"
)

// form is one kind of value: how to read it, and how to describe it to an
// editor. Keeping the two together keeps the JSON Schema true.
type form[T any] struct {
	shape *jsonschema.Schema
	read  func(value) T
}

// checked returns a form for text that parse turns into a T.
func checked[T any](want string, shape *jsonschema.Schema, parse func(string) (T, error)) form[T] {
	return form[T]{shape, func(v value) (parsed T) {
		if !v.is(yaml.ScalarNode, want) {
			return parsed
		}
		parsed, err := parse(v.Value)
		if err != nil {
			v.errorf("%v", err)
		}
		return parsed
	}}
}

var (
	anyText = checked("text", &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}, func(s string) (string, error) { return s, nil })

	text = checked("text", &jsonschema.Schema{Types: []string{"string", "number"}, MinLength: new(1)}, func(s string) (string, error) {
		if strings.TrimSpace(s) == "" {
			return "", errors.New("is empty")
		}
		return s, nil
	})

	token = checked("a name", &jsonschema.Schema{Types: []string{"string", "integer"}, Pattern: `^[A-Za-z0-9_-]{1,64}$`}, func(s string) (string, error) {
		if !schema.ValidToken(s) {
			return "", fmt.Errorf("%.80q must be %s", s, schema.TokenRule)
		}
		return s, nil
	})

	boolean = checked("true or false", &jsonschema.Schema{Type: "boolean"}, func(s string) (bool, error) {
		var b bool
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: s}).Decode(&b) != nil || s == "" {
			return false, fmt.Errorf("must be true or false, not %.80q", s)
		}
		return b, nil
	})

	count = checked("a whole number", &jsonschema.Schema{Type: "integer", Minimum: new(0.0)}, func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < 0 {
			return 0, fmt.Errorf("must be a whole number, zero or more, not %.80q", s)
		}
		return n, nil
	})

	duration = checked("a duration", &jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+ ?(ns|us|µs|ms|s|m|h|d) ?)+$`}, func(s string) (time.Duration, error) {
		d, err := ParseDuration(s)
		if err == nil && d == 0 {
			err = errors.New("must be more than zero")
		}
		return d, err
	})

	anyJSON = form[schema.JSON]{&jsonschema.Schema{}, readJSON}
)

var days = regexp.MustCompile(`[0-9.]+d`)

// ParseDuration reads a length of time such as 500ms, 4h or 400d.
func ParseDuration(s string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		return 0, fmt.Errorf("%.20s needs a unit: ms, s, m, h or d", s)
	}
	d, err := time.ParseDuration(days.ReplaceAllStringFunc(strings.ReplaceAll(s, " ", ""), func(part string) string {
		n, err := strconv.ParseFloat(strings.TrimSuffix(part, "d"), 64)
		if err != nil {
			return part
		}
		return strconv.FormatFloat(n*24, 'f', -1, 64) + "h"
	}))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%.80q is not a duration such as 500ms, 30s, 5m, 4h or 400d", s)
	}
	return d, nil
}

// oneOf is the form of an enumeration.
func oneOf[T ~string](what string, valid ...T) form[T] {
	shape, names := new(jsonschema.Schema), make([]string, len(valid))
	for i, name := range valid {
		shape.Enum, names[i] = append(shape.Enum, string(name)), string(name)
	}
	return form[T]{shape, func(v value) T {
		if !v.is(yaml.ScalarNode, "one of: "+strings.Join(names, ", ")) {
			return ""
		}
		if !slices.Contains(names, v.Value) {
			v.unknown(what, v.Value, names)
			return ""
		}
		return T(v.Value)
	}}
}

// listOf is the form of a list, which may be written as its only item. Items
// that are at fault are left out.
func listOf[T any](item form[T]) form[[]T] {
	shape := &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array", Items: item.shape}, item.shape}}
	return form[[]T]{shape, func(v value) []T {
		list := []T{}
		for _, element := range v.items() {
			faults := len(v.errors)
			if read := item.read(element); len(v.errors) == faults {
				list = append(list, read)
			}
		}
		return list
	}}
}

// someOf is like listOf, where an empty list would be a trap.
func someOf[T any](item form[T], advice string) form[[]T] {
	list := listOf(item)
	list.shape.AnyOf[0].MinItems = new(1)
	return form[[]T]{list.shape, func(v value) []T {
		if len(v.items()) == 0 {
			v.errorf("the list is empty; %s", advice)
		}
		return list.read(v)
	}}
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// readJSON turns the user's own YAML into JSON. Numbers keep their digits.
func readJSON(v value) schema.JSON {
	converted, err := schema.ParseJSON(appendJSON(nil, v))
	if err != nil {
		v.errorf("%v", err)
	}
	return converted
}

func appendJSON(out []byte, v value) []byte {
	switch {
	case v.Tag == nullTag || !v.is(v.Kind, "JSON"):
		return append(out, "null"...)
	case v.Kind == yaml.MappingNode:
		out = append(out, '{')
		for i, m := range v.members() {
			m.key = v.key // a path to every leaf would grow with the square of the depth
			out = appendJSON(append(append(separate(out, i), schema.Text(m.name)...), ':'), m.value)
		}
		return append(out, '}')
	case v.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range v.items() {
			out = appendJSON(separate(out, i), item)
		}
		return append(out, ']')
	case v.Style == 0 && jsonNumber.MatchString(v.Value):
		return append(out, v.Value...)
	case v.Tag == "!!bool":
		return append(out, strings.ToLower(v.Value)...)
	case v.Tag == "!!int" || v.Tag == "!!float":
		// Such as 007, which YAML reads as octal and people as a code.
		number := strings.TrimPrefix(strings.ReplaceAll(v.Value, "_", ""), "+")
		if !jsonNumber.MatchString(number) {
			v.errorf("%.40s could be a number or text; write it as JSON writes numbers, or put it in quotes", v.Value)
			number = "0"
		}
		return append(out, number...)
	default:
		return append(out, schema.Text(v.Value)...)
	}
}

func separate(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}
