package condition

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// shape is what the catalog knows about a value: which fields it has, and what
// it reads as when it is absent. The user's own JSON has a nil shape.
type shape struct {
	empty    schema.JSON
	fields   map[string]*shape
	open     bool   // other fields are ordinary
	elements *shape // of a list
}

// anyData is the shape of every event and record at once, so that a hook bound
// to several events may read the fields of each.
var anyData = sync.OnceValue(func() *shape { return dataShape(Options{Records: true}) })

var eventShapes = sync.OnceValue(func() map[*schema.Spec]*shape {
	shapes := map[*schema.Spec]*shape{}
	for _, spec := range schema.Catalog() {
		shapes[spec] = shapeOf(reflect.TypeOf(spec.Payload), "")
	}
	return shapes
})

var outcomeShape = sync.OnceValue(func() *shape { return shapeOf(reflect.TypeFor[schema.Ruling](), "") })

// dataShape returns the shape of data where a condition with these options runs.
func dataShape(opts Options) *shape {
	data := &shape{empty: "{}", fields: map[string]*shape{}}
	for _, spec := range schema.Catalog() {
		named := slices.ContainsFunc(opts.Events, spec.Name.Covers)
		if named || len(opts.Events) == 0 && (opts.Records || !spec.Notice) {
			maps.Copy(data.fields, eventShapes()[spec].fields)
		}
	}
	if opts.Records {
		data.fields["outcome"] = outcomeShape()
	}
	return data
}

func shapeOf(t reflect.Type, tag reflect.StructTag) *shape {
	text := &shape{empty: `""`}
	switch t {
	case reflect.TypeFor[time.Time]():
		return text
	case reflect.TypeFor[schema.Metadata]():
		metadata := &shape{empty: "{}", fields: map[string]*shape{}, open: true}
		for _, key := range schema.MetadataKeys {
			metadata.fields[key] = text
		}
		return metadata
	case reflect.TypeFor[schema.JSON]():
		empty := map[schema.Kind]schema.JSON{schema.Object: "{}", schema.Array: "[]", schema.Absent: `""`}
		return &shape{empty: empty[schema.Kind(tag.Get("kind"))], open: true}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return shapeOf(t.Elem(), tag)
	case reflect.Struct:
		s := &shape{empty: "{}", fields: map[string]*shape{}}
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				s.fields[name] = shapeOf(field.Type, field.Tag)
			}
		}
		return s
	case reflect.Map:
		return &shape{empty: "{}", open: true}
	case reflect.Slice:
		return &shape{empty: "[]", elements: shapeOf(t.Elem(), "")}
	case reflect.String:
		return text
	case reflect.Bool:
		return &shape{empty: "false"}
	default:
		return &shape{empty: "0"}
	}
}

func (s *shape) field(name string) *shape {
	if s == nil {
		return nil
	}
	return s.fields[name]
}

func (s *shape) element() *shape {
	if s == nil {
		return nil
	}
	return s.elements
}
