package mcpgate

import (
	"context"
	"encoding/json" // the SDK's types are written for it
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
)

// Middleware guards a server's own tools, or those that a client calls:
//
//	server.AddReceivingMiddleware(gate.Middleware)
//	client.AddSendingMiddleware(gate.Middleware)
//
// Events get the context's [agentsdk.Scope], and the MCP session's id unless
// the scope names a session.
func (g Gate) Middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method != methodCall {
			return next(ctx, method, req)
		}
		withArguments := rewriter(req)
		if withArguments == nil {
			return nil, fmt.Errorf("hookweir cannot read a tool call of type %T", req)
		}
		params, err := toJSON(req.GetParams())
		if err != nil {
			return nil, &jsonrpc.Error{Code: codeInvalidRequest, Message: "hookweir cannot read this call: " + err.Error()}
		}
		if agentsdk.From(ctx).Session == "" {
			ctx = agentsdk.With(ctx, agentsdk.Scope{Session: req.GetSession().ID()})
		}
		var own answer
		var result mcp.Result
		final := g.call(ctx, params, func(ctx context.Context, arguments schema.JSON) answer {
			result, err = next(ctx, method, withArguments(json.RawMessage(arguments)))
			var bad error
			if own, bad = answerOf(result, err); bad != nil {
				return unreadable(bad)
			}
			return own
		})
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case final == own:
			return result, err
		case final.err != "":
			refused := new(jsonrpc.Error)
			if err := json.Unmarshal([]byte(final.err), refused); err != nil {
				return nil, err
			}
			return nil, refused
		}
		changed := new(mcp.CallToolResult)
		if changed.UnmarshalJSON([]byte(final.result)) != nil {
			changed.SetError(errors.New("The tool did run and must not be repeated. Its result is withheld: a hook's rewrite is not a tool's result.")) //nolint:revive,staticcheck // for the model
		}
		return changed, nil
	}
}

// rewriter returns how to copy a tool call with other arguments, or nil if req is none.
func rewriter(req mcp.Request) func(json.RawMessage) mcp.Request {
	switch req := req.(type) {
	case *mcp.CallToolRequest:
		return func(arguments json.RawMessage) mcp.Request {
			changed, params := *req, *req.Params
			changed.Params, params.Arguments = &params, arguments
			return &changed
		}
	case *mcp.ClientRequest[mcp.Params]:
		if sent, ok := req.Params.(*mcp.CallToolParams); ok {
			return func(arguments json.RawMessage) mcp.Request {
				changed, params := *req, *sent
				changed.Params, params.Arguments = &params, arguments
				return &changed
			}
		}
	}
	return nil
}

func answerOf(result mcp.Result, failed error) (a answer, err error) {
	if failed == nil {
		a.result, err = toJSON(result)
	} else {
		wire := jsonrpc.Error{Code: codeInternal, Message: failed.Error()}
		if cause, ok := errors.AsType[*jsonrpc.Error](failed); ok {
			wire.Code, wire.Data = cause.Code, cause.Data
		}
		a.err, err = toJSON(wire)
	}
	return a, err
}

// unreadable stands in for a response that hooks could not be shown.
func unreadable(err error) answer {
	return failure(codeInternal, "The tool did run and must not be repeated, but hookweir cannot read its result: "+err.Error())
}

func toJSON(v any) (schema.JSON, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return "", err
	}
	return schema.ParseJSON(text)
}
