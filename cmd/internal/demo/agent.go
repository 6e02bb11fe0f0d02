package demo

import (
	"context"
	"errors"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
)

// errMailer is the failure that the last scene is about.
var errMailer = errors.New("mailer: dial tcp 10.2.0.17:25: connection refused")

// tools are the bank's side. They know nothing of hooks.
var tools = map[string]func(arguments schema.JSON) (schema.JSON, error){
	"get_account":    func(schema.JSON) (schema.JSON, error) { return `{"account":"ACC-20417733","balance":1280}`, nil },
	"close_account":  func(schema.JSON) (schema.JSON, error) { return `{"closed":true}`, nil },
	"set_card_limit": func(in schema.JSON) (schema.JSON, error) { return `{"limit":` + in.Get("limit") + `}`, nil },
	"refund":         func(in schema.JSON) (schema.JSON, error) { return `{"refunded":` + in.Get("amount") + `}`, nil },
	"send_statement": func(schema.JSON) (schema.JSON, error) { return "", errMailer },
}

// support is the bank's agent. It tells what it sees, which is never more than
// the hooks let through.
type support struct {
	*agentsdk.Agent
	*narrator
}

// converse plays the script as one session of one customer.
func (s support) converse(ctx context.Context) error {
	ctx = agentsdk.With(ctx, agentsdk.Scope{TrustedInputs: schema.Inputs{"customerId": schema.Text("c-1042")}})
	return s.Session(ctx, "demo", func(ctx context.Context, _ []string) error {
		for i, scene := range script {
			s.heading(scene.title)
			s.say("customer", "%s", scene.query)
			answer, err := s.Run(ctx, schema.Run{Query: scene.query, IsNewConversation: i == 0}, s.loop(scene))
			if errors.Is(err, errMailer) {
				answer.Value = err.Error()
				s.hook("rewrite", "the error, for the customer")
			} else if err != nil {
				return err
			}
			s.say("agent", "%s", answer.Value)
		}
		return nil
	})
}

// loop returns a run's body: ask the model, and call tools until it answers.
func (s support) loop(scene scene) func(context.Context, *agentsdk.Turn) (string, error) {
	model := agentsdk.Model(s.Agent, "scripted", scene.reply)
	var messages []message
	return func(ctx context.Context, turn *agentsdk.Turn) (string, error) {
		if turn.Instruction != "" {
			s.say("draft", "%s", turn.Draft)
			s.hook(schema.Continue, "%s", turn.Instruction)
			messages = append(messages, message{Role: "user", Text: turn.Instruction})
		} else {
			for _, note := range turn.Context {
				if turn.Query == script[0].query { // every run gets it; once is enough to tell
					s.hook("context", "%s", note)
				}
				messages = append(messages, message{Role: "system", Text: note})
			}
			messages = append(messages, message{Role: "user", Text: turn.Query})
		}
		for {
			reply, err := model(ctx, messages)
			if messages = append(messages, reply); err != nil || reply.Tool == "" {
				return reply.Text, err
			}
			result, err := s.call(ctx, reply.Tool, reply.Arguments)
			if err != nil {
				return "", err
			}
			messages = append(messages, message{Role: "tool", Text: result})
		}
	}
}

// call runs a tool behind its guards, and returns what the model gets to read.
func (s support) call(ctx context.Context, name string, asked schema.JSON) (string, error) {
	s.say("model", "%s %s", name, asked)
	var returned schema.JSON
	guarded := agentsdk.Tool(s.Agent, name, func(_ context.Context, arguments schema.JSON) (_ schema.JSON, err error) {
		if !arguments.Equal(asked) {
			s.hook("rewrite", "%s", arguments)
		}
		if returned, err = tools[name](arguments); err != nil {
			s.say("tool", "%v", err)
			return "", err
		}
		s.say("tool", "%s", returned)
		return returned, nil
	})
	result, err := guarded(ctx, asked)
	if denied, ok := errors.AsType[*agentsdk.DeniedError](err); ok && denied.Outcome.Code == "" {
		s.hook(schema.Deny, "%s", denied.Outcome.Reason)
		return denied.Error(), nil
	}
	if err == nil && !result.Value.Equal(returned) {
		s.hook("rewrite", "%s", result.Value)
	}
	return string(result.Value), err
}
