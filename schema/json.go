package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON is one JSON value, held as text so that numbers keep their digits and
// unknown fields survive. The empty string stands for an absent value.
// Its methods assume valid JSON: pass outside bytes through [ParseJSON].
type JSON string

// Kind is the type of a JSON value.
type Kind string

// The kinds of JSON value. A null counts as [Absent].
const (
	Absent  Kind = ""
	String  Kind = "string"
	Number  Kind = "number"
	Boolean Kind = "boolean"
	Object  Kind = "object"
	Array   Kind = "array"
)

// ParseJSON checks bytes from outside and returns them compact, with strings
// in their shortest spelling. It refuses repeated keys, invalid UTF-8 and more
// than [MaxDepth] levels, so that every reader sees the same value.
func ParseJSON(text []byte) (JSON, error) { return parseJSON(text, MaxDepth) }

func parseJSON(text []byte, depth int) (JSON, error) {
	if !utf8.Valid(text) {
		return "", errors.New("not valid UTF-8")
	}
	// JavaScript agents cut text between the halves of a surrogate pair; the
	// half that is left becomes U+FFFD.
	clean, err := jsontext.AppendFormat(nil, text, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return "", explainSyntax(err)
	}
	if value := adopt(clean); !value.deeperThan(depth) {
		return value, nil
	}
	return "", errTooDeep
}

// adopt makes a value of bytes that nothing else refers to, without a copy.
func adopt(fresh []byte) JSON { return JSON(unsafe.String(unsafe.SliceData(fresh), len(fresh))) }

var errTooDeep = fmt.Errorf("too deep: more than %d levels of nesting", MaxDepth)

func explainSyntax(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("duplicate key %s", quote(syntax.JSONPointer.LastToken()))
	case strings.Contains(syntax.Err.Error(), "depth"): // the library's own, higher limit
		return errTooDeep
	default:
		return fmt.Errorf("malformed JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
}

// quote names a piece of outside text in a message without repeating much of it.
func quote(s string) string { return fmt.Sprintf("%.80q", s) }

// ToJSON encodes a Go value the way all of hookweir does: map keys sorted and
// no HTML escaping.
func ToJSON(v any) (JSON, error) {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	return adopt(text), err
}

// Text returns s as a JSON string.
func Text(s string) JSON { return adopt(appendText(nil, s)) }

func appendText(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // invalid UTF-8 is reported, but also replaced
	return b
}

// Decode stores the value in v. An absent value leaves v alone.
func (j JSON) Decode(v any) error {
	if j == "" {
		return nil
	}
	return json.Unmarshal([]byte(j), v)
}

// Kind returns the value's type.
func (j JSON) Kind() Kind {
	for i := range len(j) {
		switch j[i] {
		case ' ', '\t', '\r', '\n':
		case 'n':
			return Absent
		case '"':
			return String
		case 't', 'f':
			return Boolean
		case '{':
			return Object
		case '[':
			return Array
		default:
			return Number
		}
	}
	return Absent
}

// Text returns the content of a string, nothing for an absent value, and any
// other value as JSON.
func (j JSON) Text() string {
	switch j.Kind() {
	case Absent:
		return ""
	case String:
		if j[0] != '"' || j[len(j)-1] != '"' {
			j = JSON(strings.TrimSpace(string(j)))
		}
		if strings.IndexByte(string(j), '\\') < 0 {
			return strings.TrimSuffix(string(j[1:]), `"`)
		}
		return string(adopt(j.AppendUnquoted(make([]byte, 0, len(j)))))
	default:
		return string(j)
	}
}

// Get returns the member of an object with the given name, if there is one.
func (j JSON) Get(name string) JSON {
	for key, value := range j.Members() {
		if key == name {
			return value
		}
	}
	return ""
}

// With returns the object with one member set, or removed if value is "".
func (j JSON) With(name string, value JSON) JSON {
	if value == "" && j.Kind() == Object && j.Get(name) == "" {
		return j
	}
	out := make(object, 0, len(j)+len(name)+len(value)+6)
	for key, old := range j.Members() {
		if key == name {
			old, value = value, ""
		}
		out = out.add(key, old)
	}
	return adopt(out.add(name, value).end())
}

// Patched returns the value with an RFC 7386 merge patch applied.
func (j JSON) Patched(patch JSON) JSON {
	if patch.Kind() != Object {
		return patch
	}
	changes := map[string]JSON{}
	for name, change := range patch.Members() {
		changes[name] = change
	}
	var out object
	put := func(name string, old JSON) {
		change, changed := changes[name]
		delete(changes, name)
		if !changed {
			out = out.add(name, old)
		} else if change.Kind() != Absent {
			out = out.add(name, old.Patched(change))
		}
	}
	for name, old := range j.Members() {
		put(name, old)
	}
	for name := range patch.Members() {
		put(name, "")
	}
	return adopt(out.end())
}

// Equal reports whether two compact values differ at most in the order of keys.
func (j JSON) Equal(other JSON) bool {
	if j == other || len(j) != len(other) {
		return j == other
	}
	a, errA := jsontext.AppendFormat(nil, j, jsontext.ReorderRawObjects(true))
	b, errB := jsontext.AppendFormat(nil, other, jsontext.ReorderRawObjects(true))
	return errA == nil && errB == nil && slices.Equal(a, b)
}

// MarshalJSON returns the value itself, or null if it is absent.
func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		return []byte("null"), nil
	}
	return []byte(j), nil
}

// UnmarshalJSON keeps the value as it was written. A null becomes absent.
func (j *JSON) UnmarshalJSON(text []byte) error {
	if *j = JSON(text); *j == "null" {
		*j = ""
	}
	return nil
}

// object builds a JSON object, leaving out members that are empty.
type object []byte

func (o object) name(name string) object {
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	return append(appendText(append(o, separator), name), ':')
}

func (o object) add(name string, value JSON) object {
	if value == "" {
		return o
	}
	return append(o.name(name), value...)
}

func (o object) text(name, value string) object {
	if value == "" {
		return o
	}
	return appendText(o.name(name), value)
}

func (o object) end() []byte {
	if len(o) == 0 {
		return append(o, '{', '}')
	}
	return append(o, '}')
}
