package main

import (
	"context"
	"fmt"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type shellCall struct {
	Command     string `json:"command"`
	Description string `json:"description"`
}

// serveMCP is a server with one tool, which repeats its description.
func serveMCP() {
	server := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "run"}, func(_ context.Context, _ *mcp.CallToolRequest, in shellCall) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.Description}}}, nil, nil
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
}

func proxy(l *lab) {
	r, self := l.router("hooks:\n"+policy("*", patterns())), must(os.Executable())
	for _, size := range []int{1 << 10, 1 << 20} {
		events := toolCalls(size)
		calls := make([]shellCall, len(events))
		for i, e := range events {
			check(e.Target().Decode(&calls[i]))
		}
		through := func(name string, deny func(int) bool, argv ...string) contender {
			session := must(mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(l.ctx, &mcp.CommandTransport{Command: r.command(argv...)}, nil))
			l.later(func() { session.Close() })
			return contender{name, func(n int) error {
				result, err := session.CallTool(l.ctx, &mcp.CallToolParams{Name: "run", Arguments: calls[n%len(calls)]})
				if err == nil && result.IsError != deny(n) {
					return fmt.Errorf("wrong result for call %d", n)
				}
				return err
			}}
		}
		one := l.race(fmt.Sprintf("One caller, %d KiB each way", size>>10), 1,
			through("an MCP server", never, self, "mcp-server"),
			through("the same behind hookweir mcp", denied, program("hookweir"), "mcp", "--", self, "mcp-server"),
			l.overSDK("one event, Go SDK", r, events, denied))
		report("what the proxy adds / the two events that it records", one[1].p50.minus(one[0].p50).over(one[2].p50.with(one[2].p50, func(a, b float64) float64 { return a + b })))
	}
}
