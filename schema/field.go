package schema

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Field describes one field of an event's data.
type Field struct {
	Name     string
	Doc      string
	Kinds    []Kind // the kinds of value that it may hold; none means any
	Whole    bool   // a number must be an integer
	Required bool
}

func fieldsOf(payload reflect.Type) []Field {
	var fields []Field
	for _, f := range reflect.VisibleFields(payload) {
		if f.Anonymous {
			continue
		}
		field := Field{Doc: f.Tag.Get("doc")}
		field.Name, _, _ = strings.Cut(f.Tag.Get("json"), ",")
		_, field.Required = f.Tag.Lookup("required")
		switch kind := f.Type.Kind(); {
		case f.Type == reflect.TypeFor[JSON]():
			if only, ok := f.Tag.Lookup("kind"); ok {
				field.Kinds = []Kind{Kind(only)}
			}
		case f.Type == reflect.TypeFor[Label]():
			field.Kinds = []Kind{String, Number}
		case kind == reflect.String:
			field.Kinds = []Kind{String}
		case kind == reflect.Bool:
			field.Kinds = []Kind{Boolean}
		case kind == reflect.Map, kind == reflect.Pointer:
			field.Kinds = []Kind{Object}
		default:
			field.Kinds, field.Whole = []Kind{Number}, kind != reflect.Float64
		}
		fields = append(fields, field)
	}
	return fields
}

// check says what is wrong with a value that is present.
func (f Field) check(value JSON) error {
	if len(f.Kinds) > 0 && !slices.Contains(f.Kinds, value.Kind()) {
		return fmt.Errorf("must be of type %s, not %s", f.Kinds[0], value.Kind())
	}
	if f.Whole {
		if _, err := strconv.Atoi(string(value)); err != nil {
			return errors.New("must be an integer")
		}
	}
	return nil
}
