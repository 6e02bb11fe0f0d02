package demo

import (
	"context"
	"fmt"
	"strings"

	"github.com/hookweir/hookweir/schema"
)

// services are the hook services that the config names.
var services = map[string]schema.Hook{
	"customers":  schema.On(loadCustomer),
	"risk":       schema.On(capLimit),
	"compliance": schema.On(refusePromises),
}

var customers = map[string]string{"c-1042": "The customer has a premium account, open since 2019."}

func loadCustomer(_ context.Context, _ *schema.Event, run schema.RunStart) (schema.Verdict, error) {
	id := run.TrustedInputs["customerId"].Text()
	story, known := customers[id]
	if !known {
		return schema.Deny.Because(fmt.Sprintf("There is no customer %s.", id)), nil
	}
	return schema.AddContext(story), nil
}

func capLimit(_ context.Context, _ *schema.Event, call schema.ToolBefore) (schema.Verdict, error) {
	var card struct {
		Limit int `json:"limit"`
	}
	if err := call.Arguments.Decode(&card); err != nil {
		return schema.Verdict{}, err
	}
	card.Limit = min(card.Limit, 2000)
	return schema.Patch(card)
}

func refusePromises(_ context.Context, _ *schema.Event, run schema.RunEnd) (schema.Verdict, error) {
	if strings.Contains(run.Output, "guarantee") {
		return schema.Continue.Because("Say it again without making a promise."), nil
	}
	return schema.Verdict{}, nil
}
