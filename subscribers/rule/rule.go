// Package rule is the built-in hook that gives a fixed verdict. The hook's
// events and its condition say when.
package rule

import (
	"context"

	"github.com/hookweir/hookweir/schema"
)

// New returns the handler that answers every event with the verdict.
func New(verdict schema.Verdict) schema.Handler {
	return func(context.Context, *schema.Event) (schema.Verdict, error) { return verdict, nil }
}
