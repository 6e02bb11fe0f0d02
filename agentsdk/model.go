package agentsdk

import (
	"cmp"
	"context"

	"github.com/hookweir/hookweir/schema"
)

// Model guards calls to a model with model.before and model.after. The notes
// are texts from hooks, for call to put into its provider's request. An object
// named usage or usageMetadata in the response is recorded as the usage.
func Model[M, R any](a *Agent, name string, call func(ctx context.Context, messages []M, notes []string) (R, error)) func(context.Context, []M) (R, error) {
	return func(ctx context.Context, messages []M) (R, error) {
		var none R
		text, err := schema.ToJSON(messages)
		if err != nil {
			return none, errorOf(schema.EventModelBefore, unsendable(err))
		}
		outcome, err := a.Send(ctx, schema.ModelBefore{Model: name, Messages: text})
		request, err := resultOf(schema.EventModelBefore, messages, outcome, err)
		if err != nil {
			return none, err
		}
		response, err := call(ctx, request.Value, request.Context)
		if err != nil {
			return none, err
		}
		if text, err = schema.ToJSON(response); err != nil {
			return none, errorOf(schema.EventModelAfter, unsendable(err))
		}
		after := schema.ModelAfter{Model: name, Response: text}
		if usage := cmp.Or(text.Get("usage"), text.Get("usageMetadata")); usage.Kind() == schema.Object {
			after.Usage = usage
		}
		if outcome, err = a.Send(ctx, after); err != nil {
			return none, err
		}
		return rewritten(schema.EventModelAfter, response, outcome)
	}
}
