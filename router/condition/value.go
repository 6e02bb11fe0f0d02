package condition

import (
	"math"
	"math/big"
	"reflect"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/hookweir/hookweir/schema"
)

// read returns JSON of this shape as a CEL value. Objects are read only as far
// as conditions look into them.
func (s *shape) read(value schema.JSON) ref.Val {
	switch value.Kind() {
	case schema.String:
		return types.String(value.Text())
	case schema.Number:
		return number(string(value))
	case schema.Boolean:
		return types.Bool(value == "true")
	case schema.Array:
		var elements []ref.Val
		for element := range value.Elements() {
			elements = append(elements, s.element().read(element))
		}
		return types.NewRefValList(types.DefaultTypeAdapter, elements)
	case schema.Object:
		o := &object{text: value, shape: s}
		if s != nil && s.fields != nil {
			return &catalogObject{o, o}
		}
		return o
	}
	if s != nil {
		return s.read(s.empty)
	}
	return types.NullValue
}

// number keeps every digit of an integer that fits 64 bits, however it is spelt.
func number(text string) ref.Val {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(n)
	}
	rounded, _ := strconv.ParseFloat(text, 64) // out of range, it is infinite and still compares
	if size := math.Abs(rounded); size >= 1<<53 && size <= 1<<64 && len(text) < 64 {
		switch exact, _ := new(big.Rat).SetString(text); {
		case exact.IsInt() && exact.Num().IsInt64():
			return types.Int(exact.Num().Int64())
		case exact.IsInt() && exact.Num().IsUint64():
			return types.Uint(exact.Num().Uint64())
		}
	}
	return types.Double(rounded)
}

// object is a JSON object as a CEL map, with its keys in the order of the text.
type object struct {
	text    schema.JSON
	shape   *shape
	members []member       // nil until the text is split
	index   map[string]int // only for an object too large to search
}

type member struct {
	name  string
	text  schema.JSON
	value ref.Val
}

const fewMembers = 16

func (o *object) split() []member {
	if o.members != nil {
		return o.members
	}
	o.members = make([]member, 0, 6)
	for name, text := range o.text.Members() {
		o.members = append(o.members, member{name: name, text: text})
	}
	if len(o.members) > fewMembers {
		o.index = make(map[string]int, len(o.members))
		for i, m := range o.members {
			o.index[m.name] = i
		}
	}
	return o.members
}

func (o *object) member(key ref.Val) *member {
	if name, ok := key.(types.String); ok {
		return o.named(string(name))
	}
	return nil
}

func (o *object) named(name string) *member {
	members := o.split()
	if o.index != nil {
		if i, ok := o.index[name]; ok {
			return &members[i]
		}
		return nil
	}
	for i := range members {
		if members[i].name == name {
			return &members[i]
		}
	}
	return nil
}

func (o *object) valueOf(m *member) ref.Val {
	if m.value == nil {
		m.value = o.shape.field(m.name).read(m.text)
	}
	return m.value
}

func (o *object) Find(key ref.Val) (ref.Val, bool) {
	if m := o.member(key); m != nil {
		return o.valueOf(m), true
	}
	return nil, false
}

func (o *object) Get(key ref.Val) ref.Val {
	if value, ok := o.Find(key); ok {
		return value
	}
	if name, ok := key.(types.String); ok {
		if known := o.shape.field(string(name)); known != nil {
			return known.read("")
		}
	}
	return types.NewErr("no such key: %.80v", key)
}

func (o *object) Fold(folder traits.Folder) {
	for i, m := range o.split() {
		if !folder.FoldEntry(types.String(m.name), o.valueOf(&o.members[i])) {
			return
		}
	}
}

func (o *object) Iterator() traits.Iterator {
	names := make([]string, len(o.split()))
	for i, m := range o.members {
		names[i] = m.name
	}
	return types.NewStringList(types.DefaultTypeAdapter, names).Iterator()
}

// whole returns the object as CEL's own map, for the rare uses of all of it.
func (o *object) whole() traits.Mapper {
	entries := make(map[string]any, len(o.split()))
	for i, m := range o.members {
		entries[m.name] = o.valueOf(&o.members[i])
	}
	return types.NewStringInterfaceMap(types.DefaultTypeAdapter, entries)
}

func (o *object) Equal(other ref.Val) ref.Val {
	if c, ok := other.(*catalogObject); ok {
		other = c.object
	}
	if m, ok := other.(traits.Mapper); !ok || m.Size() != o.Size() {
		return types.False
	}
	return o.whole().Equal(other)
}

func (o *object) Contains(key ref.Val) ref.Val                { return types.Bool(o.member(key) != nil) }
func (o *object) Size() ref.Val                               { return types.Int(len(o.split())) }
func (o *object) Type() ref.Type                              { return types.MapType }
func (o *object) Value() any                                  { return o.whole().Value() }
func (o *object) ConvertToType(t ref.Type) ref.Val            { return o.whole().ConvertToType(t) }
func (o *object) ConvertToNative(t reflect.Type) (any, error) { return o.whole().ConvertToNative(t) }

// catalogObject is an object whose known fields read as empty when absent,
// while has() still tells whether they were sent. CEL keeps reading and testing
// apart only for a value that has no Find method.
type catalogObject struct {
	mapWithoutFind
	object *object
}

type mapWithoutFind interface {
	ref.Val
	traits.Container
	traits.Foldable
	traits.Indexer
	traits.Iterable
	traits.Sizer
}

func (c *catalogObject) IsSet(key ref.Val) ref.Val {
	m := c.object.member(key)
	return types.Bool(m != nil && m.text.Kind() != schema.Absent)
}
