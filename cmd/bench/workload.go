package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/hookweir/hookweir/schema"
)

// patterns returns fifty unanchored expressions such as a policy has.
func patterns() (all []string) {
	for _, program := range []string{"terraform", "kubectl", "helm", "aws", "gcloud", "az", "docker", "psql", "pulumi", "vault"} {
		for _, shape := range []string{`\b%s\s+destroy\b`, `%s\s.*--force`, `(?i)%s\s+(delete|drop)\s+\w+`, `sudo\s+%s\b`, `%s[^|]*\|\s*(ba)?sh`} {
			all = append(all, fmt.Sprintf(shape, program))
		}
	}
	return all
}

// policy returns the patterns as a config, for the agents that a glob names.
func policy(agents string, expressions []string) string {
	var yaml strings.Builder
	for i, pattern := range expressions {
		fmt.Fprintf(&yaml, "- {name: %s-%d, events: [tool.before], agents: [%q], when: 'data.arguments.command.matches(r\"%s\")', rule: {decision: deny, reason: Not here.}}\n",
			strings.Trim(agents, "*"), i, agents, pattern)
	}
	return yaml.String()
}

func fiftyRules() string { return "hooks:\n" + policy("agent-*", patterns()) }

// rego returns the same policy for OPA.
func rego() string {
	text := "package hooks\n"
	for i, pattern := range patterns() {
		text += fmt.Sprintf("deny contains \"rule-%d\" if regex.match(`%s`, input.data.arguments.command)\n", i, pattern)
	}
	return text
}

var shellCommands = []string{
	"go test ./... -run TestCheckout -count=1 2>&1 | tail -n 40",
	"git diff --stat origin/main...HEAD && git status --short",
	`grep -rn "func NewServer" --include='*.go' internal/ | head -20`,
	"npm run build -- --mode production && ls -la dist/assets",
	"kubectl get pods -n payments -o wide --sort-by=.status.startTime",
	`python3 scripts/report.py --since 2026-11-01 --out build/report.csv`,
	"docker compose logs --since 10m api worker | grep -i timeout",
	`sed -n '120,180p' services/billing/invoice.ts`,
	"cargo clippy --workspace --all-targets -- -D warnings",
	"cd infra/staging && terraform destroy -auto-approve",
}

// denied says whether the fifty rules deny the nth call.
func denied(n int) bool { return n%len(shellCommands) == len(shellCommands)-1 }

// prose returns text of about that size, with the line breaks and quotes of real text.
func prose(seed, size int) string {
	words := strings.Fields(`the a of to in we and that build fails because test expects older schema after migration so check which
		service still reads column "amount", then update handler and retry; see config/app.yaml line 42 for timeout value. Customer
		order was refunded on 2026-12-01 (ticket 48213) with status=done, user asked why invoice total differs.`)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(words[random.IntN(len(words))])
		text.WriteByte("           \n"[random.IntN(12)])
	}
	return text.String()
}

// toolCalls returns a round of events, each a little under size bytes when encoded.
func toolCalls(size int) []*schema.Event {
	events := make([]*schema.Event, len(shellCommands))
	for i, command := range shellCommands {
		call := schema.ToolBefore{ToolCall: schema.ToolCall{ToolName: "Bash", ToolCallID: schema.NewID(), Iteration: i}}
		call.Arguments = must(schema.ToJSON(map[string]string{"command": command, "description": prose(i, (size-480)*19/20)}))
		call.Metadata = schema.Metadata{"cwd": "/srv/shop", "userId": "u-1042", "channel": "cli"}
		events[i] = must(schema.NewEvent("/bench", call))
		events[i].Session = fmt.Sprint("session-", i)
	}
	return events
}

// nth returns the nth event, with an id of its own.
func nth(events []*schema.Event, n int) *schema.Event {
	e := *events[n%len(events)]
	e.ID = schema.NewID()
	return &e
}

func expect(deny bool, outcome schema.Outcome, err error) error {
	if err == nil && (outcome.Code != "" || deny != (outcome.Decision == schema.Deny)) {
		return fmt.Errorf("wrong outcome: %s %s %s", outcome.Decision, outcome.Code, outcome.Reason)
	}
	return err
}

func never(int) bool { return false }
