// Package redact is the built-in hook that masks an event's target.
package redact

import (
	"context"
	"errors"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/mask"
)

// New returns a hook that rewrites the target with all that the spec names
// masked, in numbers as well as in strings.
func New(spec mask.Spec) (schema.Handler, error) {
	if len(spec.Detect) == 0 && len(spec.Patterns) == 0 {
		return nil, errors.New("redact needs a detector or a pattern")
	}
	masker, err := mask.New(spec)
	if err != nil {
		return nil, err
	}
	masker = masker.WithNumbers()
	return func(_ context.Context, e *schema.Event) (schema.Verdict, error) {
		target := e.Target()
		if masked := masker.JSON(target); masked != target {
			return schema.Verdict{Value: masked}, nil
		}
		return schema.Verdict{}, nil
	}, nil
}
