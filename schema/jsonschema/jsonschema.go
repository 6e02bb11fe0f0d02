// Package jsonschema derives JSON Schemas from the event catalog, for clients
// and hooks in other languages. Each schema stands alone. The limits on size,
// depth and repeated keys are beyond a schema; only a router checks those.
package jsonschema

import (
	"math"
	"regexp"
	"strings"

	js "github.com/google/jsonschema-go/jsonschema"

	"github.com/hookweir/hookweir/schema"
)

// Event describes a structured CloudEvent that an agent may publish. Its $defs
// hold each event's data.
func Event() *js.Schema {
	event := envelope("hookweir event")
	for _, spec := range schema.Catalog() {
		if !spec.Notice {
			addEvent(event, spec, data(spec, true))
		}
	}
	return event
}

// Verdict describes one hook's answer. What a given event allows of it is in
// the catalog.
func Verdict() *js.Schema {
	verdict := shapeOf[schema.Verdict]()
	verdict.Schema, verdict.Title = draft, "hookweir verdict"
	verdict.AdditionalProperties, verdict.Properties["recovery"].AdditionalProperties = never(), never()
	decision := verdict.Properties["decision"]
	decision.Enum = append(decision.Enum, "")
	return verdict
}

// Outcome describes the CloudEvent that answers an event.
func Outcome() *js.Schema {
	outcome := envelope("hookweir outcome")
	outcome.Properties["type"] = &js.Schema{Enum: []any{schema.Name("outcome").Type()}}
	outcome.Properties["data"] = shapeOf[schema.Outcome]()
	outcome.Required = append(outcome.Required, "data")
	return outcome
}

// Record describes a CloudEvent of the feed, of replay and of an export.
func Record() *js.Schema {
	record := envelope("hookweir record")
	for _, spec := range schema.Catalog() {
		// A record may lack a required field: its target can be left out.
		addEvent(record, spec, data(spec, false))
	}
	record.Defs["ruling"] = shapeOf[schema.Ruling]()
	record.Properties["data"] = &js.Schema{
		Type: "object", Required: []string{"outcome"}, Properties: map[string]*js.Schema{"outcome": {Ref: "#/$defs/ruling"}},
	}
	record.Properties["agent"] = &js.Schema{Type: "string", Description: "The agent, from the subject"}
	record.Properties["caller"] = &js.Schema{Type: "string", Description: "The key that sent the event"}
	record.Properties["decision"] = enum(schema.Decisions)
	record.Properties["sequence"] = &js.Schema{Type: "string", Pattern: "^[0-9]{20}$", Description: "The record's number in the journal, padded with zeros"}
	record.Properties["receivedtime"] = &js.Schema{Type: "string", Format: "date-time", Description: "When the router got the event"}
	record.Required = append(record.Required, "data", "agent", "caller", "decision", "sequence", "receivedtime")
	return record
}

const draft = "https://json-schema.org/draft/2020-12/schema"

func envelope(title string) *js.Schema {
	optional := func(doc string) *js.Schema { return nullable(&js.Schema{Type: "string", Description: doc}) }
	return &js.Schema{
		Schema: draft, Title: title, Type: "object",
		Required:      []string{"specversion", "id", "source", "type"},
		PropertyOrder: []string{"specversion", "id", "source", "type"},
		Properties: map[string]*js.Schema{
			"specversion": {Enum: []any{"1.0"}},
			"id":          {Type: "string", MinLength: new(1)},
			"source":      {Type: "string", MinLength: new(1)},
			"type":        {Type: "string"},
			"time":        nullable(&js.Schema{Type: "string", Format: "date-time"}),
			"sessionid":   optional("The conversation"),
			"runid":       optional("The run"),
			"traceparent": optional("The W3C trace context"),
			"causationid": optional("The id of the event that led to this one"),
			"ownprompt":   {Types: []string{"boolean", "string", "null"}, Description: "The sender puts an ask to its own user"},
			"timeoutms": {
				Types: []string{"number", "string", "null"}, Minimum: new(1.0), Maximum: new(float64(math.MaxInt32)), Pattern: "^[1-9][0-9]*$",
				Description: "How many milliseconds the sender will still wait",
			},
			"data": nullable(&js.Schema{Type: "object"}),
		},
		PropertyNames:        &js.Schema{Pattern: "^([a-z0-9]{1,64}|data_base64)$"},
		AdditionalProperties: &js.Schema{Types: []string{"string", "number", "boolean", "null"}},
		Defs:                 map[string]*js.Schema{},
	}
}

// addEvent lets the envelope have the event's type, and then holds its data to
// the event's fields.
func addEvent(envelope *js.Schema, spec *schema.Spec, data *js.Schema) {
	cloudType := &js.Schema{Enum: []any{spec.Name.Type()}}
	if spec.Name == schema.AnyCustom {
		cloudType = &js.Schema{Pattern: "^" + strings.Replace(regexp.QuoteMeta(spec.Name.Type()), `\.\*`, `(\.[A-Za-z0-9_-]{1,64})+`, 1) + "$"}
	}
	name := strings.TrimSuffix(string(spec.Name), ".*")
	envelope.Defs[name] = data
	then := &js.Schema{Properties: map[string]*js.Schema{"data": {Ref: "#/$defs/" + name}}}
	if len(data.Required) > 0 {
		then.Required = []string{"data"}
	}
	envelope.Properties["type"].AnyOf = append(envelope.Properties["type"].AnyOf, cloudType)
	envelope.AllOf = append(envelope.AllOf, &js.Schema{
		If: &js.Schema{Properties: map[string]*js.Schema{"type": cloudType.CloneSchemas()}}, Then: then,
	})
	if _, ok := spec.Field("reported"); ok {
		envelope.Defs["reported"] = nullable(shapeOf[schema.Reported]())
	}
}

func data(spec *schema.Spec, strict bool) *js.Schema {
	shape := &js.Schema{Type: "object", Title: string(spec.Name), Properties: map[string]*js.Schema{}}
	for _, field := range spec.Fields {
		property := fieldShape(field)
		if field.Required && strict {
			shape.Required = append(shape.Required, field.Name)
			if field.Name != spec.Target {
				property.MinLength = new(1)
			}
		} else {
			nullable(property)
		}
		shape.Properties[field.Name], shape.PropertyOrder = property, append(shape.PropertyOrder, field.Name)
	}
	if len(shape.Required) == 0 {
		nullable(shape)
	}
	return shape
}

func fieldShape(field schema.Field) *js.Schema {
	shape := &js.Schema{Description: field.Doc}
	for _, kind := range field.Kinds {
		shape.Types = append(shape.Types, string(kind))
	}
	switch {
	case field.Whole:
		shape.Types = []string{"integer"}
	case field.Name == "metadata":
		shape.AdditionalProperties = nullable(&js.Schema{Type: "string"})
	case field.Name == "reported":
		shape.Ref, shape.Types = "#/$defs/reported", nil
	}
	return shape
}
