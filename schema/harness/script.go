package harness

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/hookweir/hookweir/schema"
)

// claudeTools are Claude Code's names for the tools of other harnesses that
// take the same arguments, so that a script which looks for Bash guards them all.
var claudeTools = map[string]string{
	"bash": "Bash", "Shell": "Bash", "run_shell_command": "Bash", "read_file": "Read", "write_file": "Write", "replace": "Edit",
}

// claudePoint returns the row under which Claude Code would have sent the event.
func claudePoint(e *schema.Event) *Point {
	name, isCustom := strings.CutPrefix(string(e.Name), "custom.")
	if !isCustom {
		for i := range Claude.Points {
			p := &Claude.Points[i]
			if p.Event == e.Name && (p.Name != "Stop" || e.SubAgent() == "") {
				return p
			}
		}
	}
	p := custom(name, "", "")
	return &p
}

// ClaudePayload returns the event as Claude Code gives it to a hook. An event
// that came from Claude Code gets its own payload back, as rewritten so far.
func ClaudePayload(e *schema.Event) schema.JSON {
	p := claudePoint(e)
	body := valueAt(e.Data, originKey+".fields")
	if p.fields == nil && body == "" {
		body = e.Data.Get("payload")
	}
	for _, f := range Claude.common.and(p.fields) {
		value := valueAt(e.Data, f.ours)
		switch {
		case f.ours == session:
			value = schema.Text(e.Session)
		case f.ours == run && e.Run != "":
			value = schema.Text(e.Run)
		case f.ours == "toolName":
			value = schema.Text(cmp.Or(claudeTools[e.Tool()], e.Tool()))
		case f.ours == "arguments":
			value = cmp.Or(value, "{}")
		}
		if value != "" {
			body = body.With(f.theirs, value)
		}
	}
	if name := e.SubAgent(); name != "" && body.Get("agent_id") == "" {
		body = body.With("agent_id", schema.Text(name)).With("agent_type", schema.Text(name))
	}
	if e.Name == schema.EventRunEnd && body.Get("stop_hook_active") != "true" {
		body = body.With("stop_hook_active", "false")
		if count := e.Data.Get("continuations"); count.Kind() == schema.Number && count != "0" {
			body = body.With("stop_hook_active", "true")
		}
	}
	return body.With("hook_event_name", schema.Text(p.Name))
}

// claudeOutput is what a Claude Code hook may print.
type claudeOutput struct {
	Continue   *bool  `json:"continue"`
	StopReason string `json:"stopReason"`
	Decision   string `json:"decision"`
	Reason     string `json:"reason"`
	Specific   struct {
		Permission       string      `json:"permissionDecision"`
		PermissionReason string      `json:"permissionDecisionReason"`
		Input            schema.JSON `json:"updatedInput"`
		Output           schema.JSON `json:"updatedToolOutput"`
		MCPOutput        schema.JSON `json:"updatedMCPToolOutput"`
		Context          string      `json:"additionalContext"`
		Action           string      `json:"action"`
		Request          struct {
			Behavior string `json:"behavior"`
			Message  string `json:"message"`
		} `json:"decision"`
	} `json:"hookSpecificOutput"`
}

// claudeKey finds where an answer begins: at the first object, if one of Claude
// Code's keys follows. Other braces belong to plain text.
var claudeKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\{\s*["'].*?(hookSpecificOutput|[dD]ecision|continue|systemMessage|suppressOutput)["']\s*:`)
})

// claudeAnswer returns the JSON in a hook's output, without any banner around
// it, or nothing if the output is plain text.
func claudeAnswer(text []byte) []byte {
	if string(text) == "{}" {
		return text
	}
	at := claudeKey().FindIndex(text)
	if at == nil {
		return nil
	}
	return text[at[0]:max(at[1], bytes.LastIndexByte(text, '}')+1)]
}

// ClaudeVerdict reads what a Claude Code hook made of an event: what it
// printed, and whether it exited with the blocking status 2. The error is a
// [schema.Fault].
func ClaudeVerdict(e *schema.Event, stdout, stderr []byte, blocked bool) (schema.Verdict, error) {
	spec := e.Name.Spec()
	text := bytes.TrimSpace(bytes.TrimPrefix(stdout, []byte("\ufeff")))
	var out claudeOutput
	if answer := claudeAnswer(text); answer != nil {
		body, err := schema.ParseJSON(answer)
		if err == nil && body.Get("permissionDecision") != "" {
			err = errors.New("permissionDecision belongs inside hookSpecificOutput")
		}
		if err == nil {
			err = body.Decode(&out)
		}
		if err != nil && !blocked {
			return schema.Verdict{}, schema.Faultf(schema.CodeInvalidVerdict, "its output is not what Claude Code takes: %.200s", err)
		}
	} else if e.Name == schema.EventPromptSubmit || e.Name == schema.EventSessionStart {
		out.Specific.Context = string(text)
	}
	if blocked && !out.blocks() {
		out.Decision, out.Reason, out.Specific.PermissionReason = "block", string(bytes.TrimSpace(stderr)), ""
	}
	return out.verdict(spec)
}

func (out claudeOutput) blocks() bool {
	s := out.Specific
	return out.Decision == "block" || out.Decision == "deny" || s.Permission == "deny" || s.Request.Behavior == "deny" || s.Action == "decline" || s.Action == "cancel"
}

func (out claudeOutput) verdict(spec *schema.Spec) (schema.Verdict, error) {
	var v schema.Verdict
	s := out.Specific
	decision, reason := cmp.Or(s.Permission, s.Request.Behavior, out.Decision), cmp.Or(s.PermissionReason, s.Request.Message, out.Reason)
	switch {
	case out.Continue != nil && !*out.Continue:
		if spec.Name != schema.EventRunEnd { // where stopping is what happens anyway
			v = schema.Deny.Because(out.StopReason)
		}
	case out.blocks():
		v = claudeBlock(spec, reason)
	case decision == "ask" || decision == "defer":
		if spec.Can(schema.CanAsk) {
			v = schema.Ask.Because(reason)
		}
	case decision == "allow" || decision == "approve":
		if spec.Can(schema.CanApprove) {
			v = schema.Approve.Because(reason)
		}
	case decision != "":
		return v, schema.Faultf(schema.CodeInvalidVerdict, "Claude Code has no decision %.40q", decision)
	}
	switch {
	case v.Decision == schema.Deny:
	case spec.Name == schema.EventToolBefore:
		v.Value = s.Input
	case spec.Name == schema.EventToolAfter:
		v.Value = cmp.Or(s.Output, s.MCPOutput)
	case spec.Name == schema.EventRunEnd && s.Context != "" && v.Decision == "":
		v = schema.Continue.Because(s.Context)
	}
	if s.Context != "" && spec.Can(schema.CanContext) {
		v.Context = append(v.Context, s.Context)
	}
	return v, nil
}

// claudeBlock returns what blocking means to Claude Code on that event.
func claudeBlock(spec *schema.Spec, reason string) schema.Verdict {
	reason = reason[:min(len(reason), schema.MaxReasonSize)]
	switch spec.Name {
	case schema.EventRunEnd:
		return schema.Continue.Because(reason)
	case schema.EventToolAfter, schema.EventToolError: // a remark to the model; the result stays
		return schema.AddContext(cmp.Or(reason, "A hook objected to this result."))
	case schema.EventSessionStart, schema.EventRunStart: // it cannot block these
		return schema.Verdict{}
	}
	return schema.Deny.Because(reason)
}
