// Package agentsdk puts an agent behind a hookweir router. A tool is guarded in
// three lines:
//
//	agent, err := agentsdk.Connect(agentsdk.Options{Agent: "shop"})
//	guarded := agentsdk.Tool(agent, "refund", refund)
//	result, err := guarded(ctx, Refund{Order: 7, Amount: 950})
//
// The wrappers [Agent.Serve], [Agent.Session], [Agent.Run], [Model] and [Tool]
// send the events around a piece of work and carry out each outcome.
// [Agent.Prompt], [Custom] and [Agent.Send] send a single event. [With] puts a
// session, inputs or a sub-agent into a context, for all events under it.
//
// An error says what has happened: after a [*DeniedError] or an
// [*UnreachableError] the tool has not run, and after a [*WithheldError] it
// has, and must not be repeated. Whatever goes wrong on the way to a verdict
// denies, unless [Options.FailOpen] applies.
//
// Adapters that build their own events use [Agent.Emit], [Agent.Await],
// [Agent.Spool] and [Agent.Flush].
package agentsdk
