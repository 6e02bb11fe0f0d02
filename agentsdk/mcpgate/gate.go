// Package mcpgate puts the tools of an MCP server behind the router, as
// middleware for the official Go SDK or as a proxy for any server on stdio.
//
// Each call is a tool.before, and then a tool.after or a tool.error. A refusal
// reaches the client as a result with isError, so that the model reads why.
package mcpgate

import (
	"cmp"
	"context"
	"errors"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
)

const methodCall = "tools/call"

// Gate judges the tool calls of one MCP server.
type Gate struct {
	Agent *agentsdk.Agent
	// Server, if set, makes hooks see each tool as mcp__SERVER__TOOL, which is
	// how coding agents name it.
	Server string
}

// call has one tools/call judged. It invokes the server with the arguments that
// may run, and returns the answer that the client may have.
func (g Gate) call(ctx context.Context, params schema.JSON, invoke func(ctx context.Context, arguments schema.JSON) answer) answer {
	name, meta := params.Get("name").Text(), params.Get("_meta")
	if g.Server != "" {
		name = "mcp__" + g.Server + "__" + name
	}
	var own answer // the server's latest
	tool := agentsdk.Tool(g.Agent, name, func(ctx context.Context, arguments schema.JSON) (schema.JSON, error) {
		if own = invoke(ctx, arguments); own.isTask() {
			own = failure(codeInternal, "The tool was started and must not be repeated, but as a task, whose result hookweir cannot check.")
		}
		if own.failed() {
			return "", errors.New(own.errorText())
		}
		return own.shown(), nil
	})
	arguments := params.Get("arguments")
	if arguments.Kind() == schema.Absent {
		arguments = "{}"
	}
	result, err := tool(agentsdk.With(ctx, agentsdk.Scope{Traceparent: meta.Get("traceparent").Text()}), arguments)

	var final answer
	switch failed, ok := errors.AsType[*agentsdk.FailedError](err); {
	case ok:
		final = own.withErrorText(failed.Message)
	case err != nil:
		final = refusal(err.Error())
	case result.Skipped:
		final = refusal("The tool failed. Go on without it.")
	default:
		final = own.rewritten(result.Value)
	}
	if final != own && final.result != "" && meta.Get("io.modelcontextprotocol/protocolVersion") != "" { // these versions label every result
		final.result = final.result.With("resultType", cmp.Or(final.result.Get("resultType"), `"complete"`))
	}
	return final.withNotes(result.Context, result.SuppressOutput)
}
