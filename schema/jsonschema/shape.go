package jsonschema

import (
	"reflect"
	"strings"
	"time"

	js "github.com/google/jsonschema-go/jsonschema"

	"github.com/hookweir/hookweir/schema"
)

// shapeOf describes one of schema's own structs. Keys that it does not know
// are allowed, since later versions may add some.
func shapeOf[T any]() *js.Schema { return shape(reflect.TypeFor[T]()) }

func shape(t reflect.Type) *js.Schema {
	switch t {
	case reflect.TypeFor[schema.JSON]():
		return &js.Schema{}
	case reflect.TypeFor[time.Time]():
		return &js.Schema{Type: "string", Format: "date-time"}
	case reflect.TypeFor[schema.Decision]():
		return enum(schema.Decisions)
	case reflect.TypeFor[schema.Code]():
		return enum(schema.Codes)
	case reflect.TypeFor[schema.RecoveryAction]():
		return enum(schema.RecoveryActions)
	}
	switch t.Kind() {
	case reflect.Pointer:
		return shape(t.Elem())
	case reflect.Slice:
		return &js.Schema{Type: "array", Items: shape(t.Elem())}
	case reflect.Struct:
		return structShape(t)
	case reflect.String:
		return &js.Schema{Type: "string"}
	case reflect.Bool:
		return &js.Schema{Type: "boolean"}
	case reflect.Float64:
		return &js.Schema{Type: "number"}
	default:
		return &js.Schema{Type: "integer", Minimum: new(0.0)}
	}
}

func structShape(t reflect.Type) *js.Schema {
	object := &js.Schema{Type: "object", Properties: map[string]*js.Schema{}}
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		name, _, omitted := strings.Cut(field.Tag.Get("json"), ",")
		property := shape(field.Type)
		property.Description = field.Tag.Get("doc")
		// An agent that reports a step need not have timed it.
		if omitted || field.Type.Kind() == reflect.Float64 {
			nullable(property)
		} else {
			object.Required = append(object.Required, name)
		}
		object.Properties[name], object.PropertyOrder = property, append(object.PropertyOrder, name)
	}
	return object
}

func enum[T ~string](values []T) *js.Schema {
	shape := new(js.Schema)
	for _, value := range values {
		shape.Enum = append(shape.Enum, string(value))
	}
	return shape
}

// nullable lets a value be null, which everywhere counts as absent.
func nullable(shape *js.Schema) *js.Schema {
	switch {
	case shape.Enum != nil:
		shape.Enum = append(shape.Enum, nil)
	case shape.Type != "":
		shape.Type, shape.Types = "", []string{shape.Type, "null"}
	case shape.Types != nil:
		shape.Types = append(shape.Types, "null")
	}
	return shape
}

func never() *js.Schema { return &js.Schema{Not: &js.Schema{}} }
