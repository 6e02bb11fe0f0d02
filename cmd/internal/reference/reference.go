// Package reference writes the documents that derive from the event catalog and
// from the config's keys. Its test keeps the copies under docs/ current.
package reference

import (
	_ "embed"
	"strings"
	"text/template"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	js "github.com/google/jsonschema-go/jsonschema"

	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/jsonschema"
)

// Schemas are the JSON Schemas by name.
var Schemas = map[string]func() *js.Schema{
	"config":  config.JSONSchema,
	"event":   jsonschema.Event,
	"verdict": jsonschema.Verdict,
	"outcome": jsonschema.Outcome,
	"record":  jsonschema.Record,
}

// Text returns a schema as it is published.
func Text(shape *js.Schema) ([]byte, error) {
	text, err := json.Marshal(shape, jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

//go:embed events.md.tmpl
var eventsPage string

// EventsPage returns the catalog in Markdown.
func EventsPage() ([]byte, error) {
	page, err := template.New("events").Funcs(template.FuncMap{"own": ownFields, "type": typeOf}).Parse(eventsPage)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	err = page.Execute(&out, map[string]any{"Catalog": schema.Catalog(), "Common": common().Fields, "MetadataKeys": schema.MetadataKeys})
	return []byte(out.String()), err
}

// common is an event with no fields of its own.
func common() *schema.Spec { return schema.EventServerStart.Spec() }

// ownFields returns an event's fields without those that any event may carry.
func ownFields(spec *schema.Spec) []schema.Field {
	var own []schema.Field
	for _, field := range spec.Fields {
		if _, shared := common().Field(field.Name); !shared {
			own = append(own, field)
		}
	}
	return own
}

// typeOf says in words what a field may hold.
func typeOf(field schema.Field) string {
	if field.Whole {
		return "integer"
	}
	if len(field.Kinds) == 0 {
		return "any"
	}
	kinds := make([]string, len(field.Kinds))
	for i, kind := range field.Kinds {
		kinds[i] = string(kind)
	}
	return strings.Join(kinds, " or ")
}
