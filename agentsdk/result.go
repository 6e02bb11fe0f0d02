package agentsdk

import (
	"errors"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookweir/hookweir/schema"
)

// Result is a value as the hooks left it, with what else they asked for.
// Beside an error it has no Value, but the other fields hold.
type Result[T any] struct {
	Value          T
	Context        []string // give these texts to the model
	SuppressOutput bool     // do not show the value, or the error, to the user
	Skipped        bool     // the work failed, and a hook said to go on without it
}

func (r *Result[T]) heed(o schema.Outcome) {
	r.Context = append(r.Context, o.Context...)
	r.SuppressOutput = r.SuppressOutput || o.SuppressOutput
}

func resultOf[T any](event schema.Name, sent T, o schema.Outcome, err error) (Result[T], error) {
	var r Result[T]
	r.heed(o)
	if err == nil {
		r.Value, err = rewritten(event, sent, o)
	}
	return r, err
}

// rewritten returns the target that the outcome leaves. A rewrite that does not
// fit a T is a deny: the original must not take its place.
func rewritten[T any](event schema.Name, sent T, o schema.Outcome) (T, error) {
	if o.Value == "" {
		return sent, nil
	}
	// A tool must not run without an argument, such as dryRun, that a hook added.
	strict := json.RejectUnknownMembers(event == schema.EventToolBefore)
	var value, none T
	if err := json.Unmarshal([]byte(o.Value), &value, strict, exactIntegers); err != nil {
		where := ""
		if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.JSONPointer != "" {
			where = " at " + strconv.Quote(string(semantic.JSONPointer))
		}
		return none, errorOf(event, schema.Faultf(schema.CodeInvalidVerdict, "a hook's rewrite does not fit %T%s", none, where).Outcome())
	}
	return value, nil
}

// exactIntegers reads a number into an interface as a float64, unless that
// would change an integer: then as an int64 or, past that, as [schema.JSON].
var exactIntegers = json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *any) error {
	if decoder.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	raw, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	if float, _ := strconv.ParseFloat(string(raw), 64); math.Abs(float) < 1<<53 {
		*into = float
	} else if integer, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		*into = integer
	} else {
		*into = schema.JSON(raw)
	}
	return nil
}))
