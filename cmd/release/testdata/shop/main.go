// Shop is an agent and its guard, in a module of their own.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers"
)

type refund struct {
	Amount int `json:"amount"`
}

func guard(_ context.Context, _ *schema.Event, call schema.ToolBefore) (schema.Verdict, error) {
	var r refund
	if err := call.Arguments.Decode(&r); err != nil || r.Amount <= 500 {
		return schema.Verdict{}, err
	}
	return schema.Deny.Because("Refunds above 500 need a ticket."), nil
}

func main() {
	ctx := context.Background()
	services, err := subscribers.Connect(subscribers.Options{})
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(services.Serve(ctx, "refund-guard", schema.On(guard))) }()
	<-services.Ready("refund-guard")

	agent, err := agentsdk.Connect(agentsdk.Options{Agent: "shop"})
	if err != nil {
		log.Fatal(err)
	}
	tool := agentsdk.Tool(agent, "refund", func(context.Context, refund) (string, error) { return "refunded", nil })
	for _, amount := range []int{40, 950} {
		if result, err := tool(ctx, refund{amount}); err != nil {
			fmt.Printf("%d: %v\n", amount, err)
		} else {
			fmt.Printf("%d: %s\n", amount, result.Value)
		}
	}
}
