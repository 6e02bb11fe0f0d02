package mcpgate_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/agentsdk/mcpgate"
)

// TestMain also plays the processes that the tests start: "server" is an MCP
// server, and "proxy" puts one behind a gate.
func TestMain(m *testing.M) {
	var err error
	switch os.Args[len(os.Args)-1] {
	case "server":
		err = newServer().Run(context.Background(), &mcp.StdioTransport{})
	case "proxy":
		err = runProxy()
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runProxy() error {
	agent, err := agentsdk.Connect(agentsdk.Options{Agent: "mcp", Timeout: patience})
	if err != nil {
		return err
	}
	defer agent.Close()
	child := exec.Command(os.Args[0], "server")
	to, _ := child.StdinPipe()
	from, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		return err
	}
	err = mcpgate.Gate{Agent: agent}.Proxy(context.Background(), mcpgate.Peer{From: os.Stdin, To: os.Stdout}, mcpgate.Peer{From: from, To: to})
	return errors.Join(err, child.Wait())
}

const address = "jo@example.com"

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}

// newServer returns a server whose tool "log" tells what its other tools did.
func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	log := make(chan string, 1000)
	add := func(name string, run mcp.ToolHandler) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if name != "log" {
				log <- name
			}
			return run(ctx, req)
		})
	}
	for _, name := range []string{"echo", "delete", "deploy", "refund", "private", "noted"} {
		add(name, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return text(string(req.Params.Arguments)), nil
		})
	}
	add("log", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var lines []string
		for len(log) > 0 {
			lines = append(lines, <-log)
		}
		return text(strings.Join(lines, " ")), nil
	})
	for _, name := range []string{"fail", "flaky"} {
		add(name, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result := text("no mailbox " + address)
			result.IsError = true
			return result, nil
		})
	}
	add("crash", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, &jsonrpc.Error{Code: 4711, Message: "lost " + address}
	})
	add("hang", func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		<-ctx.Done()
		log <- "cancelled"
		return nil, ctx.Err()
	})
	add("confirm", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if req.Params.RequestState == "" {
			return &mcp.CallToolResult{RequestState: address}, nil
		}
		return text(fmt.Sprint(req.Params.RequestState == address)), nil
	})
	type person struct {
		Email string `json:"email"`
		Card  int    `json:"card"`
	}
	for _, name := range []string{"person", "trimmed"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, person, error) {
			return nil, person{address, 7}, nil
		})
	}
	return server
}
