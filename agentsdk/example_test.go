package agentsdk_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
)

// exampleConfig is in force on the router that TestMain starts for the examples.
const exampleConfig = `
hooks:
  - name: big-refunds
    events: [tool.before]
    tools: [refund]
    when: data.arguments.amount > 500
    rule: {decision: deny, reason: Refunds stop at 500.}
  - name: no-promises
    events: [run.end]
    when: data.output.contains("guarantee")
    rule: {decision: continue, reason: Make no promise.}
  - name: customer
    events: [run.start]
    agents: [bank]
    inputs: {customerId: trusted}
    rule: {context: [Premium customer.]}
`

type Refund struct {
	Order  int `json:"order"`
	Amount int `json:"amount"`
}

func refund(_ context.Context, r Refund) (string, error) {
	return fmt.Sprintf("refunded %d", r.Amount), nil
}

func mustConnect(name string) *agentsdk.Agent {
	agent, err := agentsdk.Connect(agentsdk.Options{Agent: name})
	if err != nil {
		log.Fatal(err)
	}
	return agent
}

func Example() {
	ctx := context.Background()
	agent, err := agentsdk.Connect(agentsdk.Options{Agent: "shop"})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	guarded := agentsdk.Tool(agent, "refund", refund)

	result, err := guarded(ctx, Refund{Order: 7, Amount: 40})
	fmt.Println(result.Value, err)
	_, err = guarded(ctx, Refund{Order: 7, Amount: 950})
	fmt.Println(err)
	// Output:
	// refunded 40 <nil>
	// The tool call was cancelled: Refunds stop at 500.
}

func ExampleAgent_Run() {
	ctx, agent := context.Background(), mustConnect("shop")
	defer agent.Close()

	answer, err := agent.Run(ctx, schema.Run{Query: "When will it arrive?"},
		func(_ context.Context, turn *agentsdk.Turn) (string, error) {
			if turn.Instruction == "" {
				return "I guarantee Monday.", nil
			}
			fmt.Println("sent back:", turn.Instruction)
			return "Probably on Monday.", nil
		})
	fmt.Println(answer.Value, err)
	// Output:
	// sent back: Make no promise.
	// Probably on Monday. <nil>
}

func ExampleWith() {
	ctx, agent := context.Background(), mustConnect("bank")
	defer agent.Close()

	needs, err := agent.Needs(ctx)
	fmt.Println(needs, err)

	ctx = agentsdk.With(ctx, agentsdk.Scope{TrustedInputs: schema.Inputs{"customerId": schema.Text("c-7")}})
	helper := agentsdk.With(ctx, agentsdk.Scope{SubAgent: "fees", Inputs: schema.Inputs{"year": "2026"}})
	fmt.Println(agentsdk.From(helper).TrustedInputs["customerId"].Text())
	// Output:
	// map[customerId:trusted] <nil>
	// c-7
}

func ExampleHook() {
	ctx, agent := context.Background(), mustConnect("shop")
	defer agent.Close()

	needsOrder := agentsdk.Hook{Name: "needs-order", On: schema.On(
		func(_ context.Context, _ *schema.Event, call schema.ToolBefore) (schema.Verdict, error) {
			if call.Arguments.Get("order") == "0" {
				return schema.Deny.Because("Name the order."), nil
			}
			return schema.Verdict{}, nil
		})}

	_, err := agentsdk.Tool(agent, "refund", refund, needsOrder)(ctx, Refund{Amount: 40})
	if denied, ok := errors.AsType[*agentsdk.DeniedError](err); ok {
		fmt.Println(denied.Outcome.Hook, denied.Outcome.Reason)
	}
	// Output: needs-order Name the order.
}

func ExampleAgent_Send() {
	ctx, agent := context.Background(), mustConnect("shop")
	defer agent.Close()

	outcome, err := agent.Send(ctx, schema.AgentPublish{AgentName: "shop", AgentVersion: "12"})
	fmt.Println(outcome.Decision, err)
	// Output: allow <nil>
}
