package command

import (
	"context"
	"errors"

	"github.com/hookweir/hookweir/schema"
)

func (p program) asClaude(e *schema.Event) (program, []byte) { return p, e.Encode() }

func (p program) judgeAsClaude(context.Context, *schema.Event) (schema.Verdict, error) {
	return schema.Verdict{}, errors.New("the claude dialect is not available")
}
