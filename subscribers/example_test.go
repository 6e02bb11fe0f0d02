package subscribers_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers"
)

func ExampleClient_Serve() {
	client, agent, done := scene(`
hooks:
  - name: refund-limit
    events: [tool.before]
    tools: [refund]
    service: refund-guard`)
	defer done()
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		<-client.Ready("refund-guard")
		fmt.Println(agent(schema.EventToolBefore, `{"toolName":"refund","arguments":{"amount":20}}`).Decision)
		fmt.Println(agent(schema.EventToolBefore, `{"toolName":"refund","arguments":{"amount":950}}`).Reason)
	}()

	err := client.Serve(ctx, "refund-guard",
		schema.On(func(_ context.Context, _ *schema.Event, call schema.ToolBefore) (schema.Verdict, error) {
			var refund struct {
				Amount int `json:"amount"`
			}
			if err := call.Arguments.Decode(&refund); err != nil {
				return schema.Verdict{}, err
			}
			if refund.Amount > 500 {
				return schema.Deny.Because("Refunds above 500 need a ticket."), nil
			}
			return schema.Verdict{}, nil
		}))
	check(err)
	// Output:
	// allow
	// Refunds above 500 need a ticket.
}

func ExampleClient_Observe() {
	client, agent, done := scene("hooks: []")
	defer done()
	agent(schema.EventAgentPublish, `{"agentName":"teller","agentVersion":"3"}`)
	agent(schema.EventAgentDelete, `{"agentName":"teller"}`)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err := client.Observe(ctx, subscribers.Observer{Name: "releases"},
		subscribers.On(func(_ context.Context, _ *schema.Record, published schema.AgentPublish) error {
			fmt.Println("published", published.AgentName, published.AgentVersion)
			return nil
		}),
		subscribers.On(func(_ context.Context, _ *schema.Record, deleted schema.AgentDelete) error {
			fmt.Println("deleted", deleted.AgentName)
			stop()
			return nil
		}))
	check(err)
	// Output:
	// published teller 3
	// deleted teller
}

// This observer announces each pending approval in a chat channel.
func ExampleClient_Observe_approvals() {
	client, agent, done := scene(`
hooks:
  - name: refunds
    events: [tool.before]
    rule: {decision: ask, reason: Refunds need a second look.}`)
	defer done()
	approval := agent(schema.EventToolBefore, `{"toolName":"refund <!channel>"}`).Approval
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Println(strings.ReplaceAll(schema.JSON(body).Get("text").Text(), approval.ID, "ID"))
		stop()
	}))
	defer chat.Close()
	chatURL := chat.URL

	err := client.Observe(ctx, subscribers.Observer{Name: "approvals-chat"},
		subscribers.On(func(ctx context.Context, r *schema.Record, call schema.ToolBefore) error {
			ruling, err := r.Ruling()
			if err != nil || r.Decision != schema.Ask || ruling.Approval == nil || r.Replay {
				return err
			}
			return post(ctx, chatURL, fmt.Sprintf("%s wants to call %s: %s\nhookweir approvals approve %s",
				r.Agent, call.ToolName, ruling.Reason, ruling.Approval.ID))
		}))
	check(err)
	// Output:
	// shop wants to call refund &lt;!channel&gt;: Refunds need a second look.
	// hookweir approvals approve ID
}

// post sends text to an incoming webhook of Slack's kind, escaped so that an
// agent's words can neither mention anyone nor disguise a link.
func post(ctx context.Context, url, text string) error {
	text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"text":`+string(schema.Text(text))+`}`))
	if err != nil {
		return subscribers.Permanent(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the chat answered %s", response.Status)
	}
	return nil
}

// scene starts a router with a config, and returns a client of it and a stand-in for an agent.
func scene(config string) (client *subscribers.Client, agent func(schema.Name, schema.JSON) schema.Outcome, done func()) {
	dir, err := os.MkdirTemp("", "hookweir-example")
	check(err)
	options := node.Scratch(filepath.Join(dir, "data"))
	options.Config = filepath.Join(dir, "hookweir.yaml")
	check(os.WriteFile(options.Config, []byte(config), 0o600))
	router, err := node.Start(context.Background(), options)
	check(err)
	client, err = subscribers.Connect(subscribers.Options{URL: router.AdminURL})
	check(err)
	conn, err := bus.Dial(bus.Address{URL: router.AgentURL}, nil)
	check(err)
	agent = func(name schema.Name, data schema.JSON) schema.Outcome {
		outcome, err := nodetest.Send(context.Background(), conn, "shop", nodetest.Event(name, data))
		check(err)
		return outcome
	}
	return client, agent, func() {
		conn.Close()
		client.Close()
		router.Stop()
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
