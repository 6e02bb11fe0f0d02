package condition

import (
	"strings"
	"unique"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/hookweir/hookweir/router/condition/tool"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/regex"
)

// Input is an event as conditions see it. It works out each thing when the
// first condition asks for it, and keeps it for the rest. Use it from one
// goroutine.
type Input struct {
	event   *schema.Event
	frame   *interpreter.ExecutionFrame
	data    object
	catalog catalogObject // the same, as conditions see it
	derived [derivedCount]ref.Val

	call      tool.Call
	described bool

	scripts [4]parsedScript // the latest first
	parsed  int             // bytes of script so far

	subjectPath unique.Handle[string] // the last field of data that was tested against a pattern
	subject     ref.Val

	searched regex.Haystack // the last text that a regular expression was tried on
	budget   int            // what the running condition may still spend
}

// NewInput returns the input for all conditions that are tested on an event.
func NewInput(e *schema.Event) *Input {
	in := &Input{event: e, data: object{text: e.Data, shape: anyData()}}
	in.catalog = catalogObject{&in.data, &in.data}
	return in
}

// Field returns a member of the event's data. However many are asked for, by
// conditions too, the data is split once.
func (in *Input) Field(name string) schema.JSON {
	if m := in.data.named(name); m != nil {
		return m.text
	}
	return ""
}

func (in *Input) tool() *tool.Call {
	if !in.described {
		in.call, in.described = tool.Describe(in.Field("toolName").Text(), in.Field("arguments"), in.Field("metadata").Get("cwd").Text()), true
	}
	return &in.call
}

// derivedFields are the fields of the variables tool and event.
var derivedFields = [derivedCount]struct {
	name string
	kind *cel.Type
	read func(*Input) ref.Val
}{
	{"tool.command", cel.StringType, func(in *Input) ref.Val { return types.String(in.tool().Command) }},
	{"tool.name", cel.StringType, func(in *Input) ref.Val { return types.String(in.tool().Name) }},
	{"tool.kind", cel.StringType, func(in *Input) ref.Val { return types.String(in.tool().Kind) }},
	{"tool.server", cel.StringType, func(in *Input) ref.Val { return types.String(in.tool().Server) }},
	{"tool.paths", cel.ListType(cel.StringType), func(in *Input) ref.Val { return types.NewStringList(types.DefaultTypeAdapter, in.tool().Paths) }},
	{"event.name", cel.StringType, func(in *Input) ref.Val { return types.String(in.event.Name) }},
	{"event.agent", cel.StringType, func(in *Input) ref.Val { return types.String(in.event.Agent) }},
	{"event.caller", cel.StringType, func(in *Input) ref.Val { return types.String(in.event.Caller) }},
	{"event.session", cel.StringType, func(in *Input) ref.Val { return types.String(in.event.Session) }},
	{"event.source", cel.StringType, func(in *Input) ref.Val { return types.String(in.event.Source) }},
	{"event.time", cel.TimestampType, func(in *Input) ref.Val { return types.Timestamp{Time: in.event.Time} }},
}

const derivedCount = 11

// variables is an Input in the role of CEL's activation.
type variables Input

// inputName is how the planner's nodes reach the Input. No expression can spell it.
const inputName = "@input"

func inputOf(frame *interpreter.ExecutionFrame) *Input {
	in, _ := frame.ResolveName(inputName)
	return in.(*Input)
}

func (*variables) Parent() interpreter.Activation { return nil }

func (v *variables) ResolveName(name string) (any, bool) {
	in := (*Input)(v)
	switch name {
	case inputName:
		return in, true
	case "data":
		return &in.catalog, true
	case "tool", "event":
		whole := map[string]any{}
		for i := range derivedFields {
			if field, ok := strings.CutPrefix(derivedFields[i].name, name+"."); ok {
				whole[field] = in.field(i)
			}
		}
		return whole, true
	}
	for i := range derivedFields {
		if derivedFields[i].name == name {
			return in.field(i), true
		}
	}
	return nil, false
}

func (in *Input) field(i int) ref.Val {
	if in.derived[i] == nil {
		in.derived[i] = derivedFields[i].read(in)
	}
	return in.derived[i]
}
