package agentsdk

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync/atomic"

	"github.com/hookweir/hookweir/schema"
)

// Scope is what the events sent under one context have in common. It reaches
// hooks in each event, and tools and sub-agents through [From].
type Scope struct {
	Session  string
	Run      string
	SubAgent string // a sub-agent keeps its parent's [Agent], and so its guards

	Metadata schema.Metadata
	// Inputs are the agent's inputs. A model may supply those of a sub-agent.
	Inputs schema.Inputs
	// TrustedInputs are what the client gave the top-level agent. Inside a run, a
	// tool or a sub-agent they can no longer be set.
	TrustedInputs schema.Inputs

	ToolCallID  string // the model's id for the next tool call; one is made up if unset
	Iteration   int    // the turn of the agent's loop
	Traceparent string // see also [Options.Traceparent]
}

// frame is what a context carries.
type frame struct {
	Scope
	work *work // the innermost run or tool call
}

type frameKey struct{}

func frameOf(ctx context.Context) frame {
	f, _ := ctx.Value(frameKey{}).(frame)
	return f
}

func (f frame) into(ctx context.Context) context.Context {
	return context.WithValue(ctx, frameKey{}, f)
}

func (f frame) sealed() bool { return f.work != nil || f.SubAgent != "" }

// With returns a context whose scope is that of ctx with the parts of s that are
// set laid over it. Maps are merged key by key.
func With(ctx context.Context, s Scope) context.Context {
	f := frameOf(ctx)
	if f.sealed() {
		s.TrustedInputs = nil
	}
	f.Scope = Scope{
		Session: cmp.Or(s.Session, f.Session), Run: cmp.Or(s.Run, f.Run), SubAgent: cmp.Or(s.SubAgent, f.SubAgent),
		Metadata: overlay(f.Metadata, s.Metadata), Inputs: overlay(f.Inputs, s.Inputs), TrustedInputs: overlay(f.TrustedInputs, s.TrustedInputs),
		ToolCallID: cmp.Or(s.ToolCallID, f.ToolCallID), Iteration: cmp.Or(s.Iteration, f.Iteration), Traceparent: cmp.Or(s.Traceparent, f.Traceparent),
	}
	return f.into(ctx)
}

// From returns a copy of the context's scope.
func From(ctx context.Context) Scope {
	s := frameOf(ctx).Scope
	s.Metadata, s.Inputs, s.TrustedInputs = maps.Clone(s.Metadata), maps.Clone(s.Inputs), maps.Clone(s.TrustedInputs)
	return s
}

func overlay[M ~map[string]V, V any](under, over M) M {
	if len(over) == 0 {
		return under
	}
	merged := make(M, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}

// fill adds the scope to an event's data. What the payload says itself stands,
// except that it cannot replace trusted inputs, nor report for the hooks.
func (f frame) fill(data schema.JSON) (schema.JSON, error) {
	var own schema.Common
	if err := errors.Join( // member by member, since a decoder would also read the target
		data.Get("metadata").Decode(&own.Metadata), data.Get("inputs").Decode(&own.Inputs),
		data.Get("trustedInputs").Decode(&own.TrustedInputs), data.Get("subAgent").Decode(&own.SubAgent),
	); err != nil {
		return "", err
	}
	if f.sealed() {
		own.TrustedInputs = nil
	}
	common, err := schema.ToJSON(schema.Common{
		Metadata: overlay(f.Metadata, own.Metadata), Inputs: overlay(f.Inputs, own.Inputs),
		TrustedInputs: overlay(own.TrustedInputs, f.TrustedInputs), SubAgent: cmp.Or(own.SubAgent, f.SubAgent),
	})
	if err != nil {
		return "", err
	}
	data = data.With("trustedInputs", "").With("reported", "")
	for name, value := range common.Members() {
		data = data.With(name, value)
	}
	return data, nil
}

// work is a run or a tool call. It knows whether repeating it would repeat a tool.
type work struct {
	parent  *work
	toolRan atomic.Bool             // a tool has started inside it
	abort   context.CancelCauseFunc // set for a run
}

// noteTool tells w and all around it that a tool starts.
func (w *work) noteTool() {
	for ; w != nil; w = w.parent {
		w.toolRan.Store(true)
	}
}

// abortRun ends the innermost run, if there is one.
func (w *work) abortRun(cause error) {
	for ; w != nil; w = w.parent {
		if w.abort != nil {
			w.abort(cause)
			return
		}
	}
}
