package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
)

// Decision is what a hook, or the whole chain, says about an event.
type Decision string

// The decisions, weakest first. Ask and Continue are equally strong.
const (
	Allow    Decision = "allow"    // no objection
	Approve  Decision = "approve"  // also waive the agent's own permission prompt
	Ask      Decision = "ask"      // a person decides
	Continue Decision = "continue" // keep working, with the reason as the instruction
	Deny     Decision = "deny"
)

// Decisions lists every decision, weakest first.
var Decisions = []Decision{Allow, Approve, Ask, Continue, Deny}

// GoesAhead reports whether the agent may do what it asked to do.
func (d Decision) GoesAhead() bool { return d == Allow || d == Approve }

func (d Decision) strength() int {
	switch d {
	case Approve:
		return 1
	case Ask, Continue:
		return 2
	case Deny:
		return 3
	default:
		return 0
	}
}

func (d Decision) check() error {
	if d != "" && d != Allow && d.strength() == 0 {
		return fmt.Errorf("decision %s is not one of %v", quote(string(d)), Decisions)
	}
	return nil
}

// Because returns the verdict that makes this decision for a reason:
//
//	return schema.Deny.Because("Refunds are closed today."), nil
func (d Decision) Because(reason string) Verdict { return Verdict{Decision: d, Reason: reason} }

// Verdict is one hook's answer. The zero value has no objection.
type Verdict struct {
	Decision       Decision  `json:"decision,omitempty" doc:"allow (the default), approve, ask, continue or deny"`
	Reason         string    `json:"reason,omitempty" doc:"Text for the model or the user"`
	Value          JSON      `json:"value,omitzero" doc:"The new target, whole"`
	Patch          JSON      `json:"patch,omitzero" doc:"An RFC 7386 merge patch on the target"`
	Context        []string  `json:"context,omitempty" doc:"Texts for the model"`
	SuppressOutput bool      `json:"suppressOutput,omitzero" doc:"Hide this output from the user"`
	Recovery       *Recovery `json:"recovery,omitempty" doc:"What to do about an error"`
}

// Rewrite returns the verdict that replaces the event's target with value.
func Rewrite(value any) (Verdict, error) {
	text, err := ToJSON(value)
	return Verdict{Value: text}, err
}

// Patch returns the verdict that merges changes into the event's target.
func Patch(changes any) (Verdict, error) {
	text, err := ToJSON(changes)
	return Verdict{Patch: text}, err
}

// AddContext returns the verdict that gives the model more to read.
func AddContext(texts ...string) Verdict { return Verdict{Context: texts} }

// Recovery says what an agent does about a failed run or tool call.
type Recovery struct {
	Action  RecoveryAction `json:"action"`
	Retries int            `json:"retries,omitzero"` // for Retry; one if unset
}

// RecoveryAction is a way to go on after an error.
type RecoveryAction string

// The recovery actions, weakest first.
const (
	Retry RecoveryAction = "retry"
	Skip  RecoveryAction = "skip"
	Abort RecoveryAction = "abort"
)

// RecoveryActions lists every recovery action, weakest first.
var RecoveryActions = []RecoveryAction{Retry, Skip, Abort}

// ParseVerdict reads a hook's reply. The error is a [Fault].
func ParseVerdict(reply []byte) (Verdict, error) {
	if len(reply) > MaxVerdictSize {
		return Verdict{}, Faultf(CodeInvalidVerdict, "the reply is larger than %d bytes", MaxVerdictSize)
	}
	text, err := ParseJSON(reply)
	if err != nil {
		return Verdict{}, Faultf(CodeInvalidVerdict, "%v", err)
	}
	if text.Kind() != Object {
		return Verdict{}, Faultf(CodeInvalidVerdict, "a verdict must be a JSON object")
	}
	var verdict Verdict
	if err := json.Unmarshal([]byte(text), &verdict, json.RejectUnknownMembers(true)); err != nil {
		return Verdict{}, Faultf(CodeInvalidVerdict, "%v", explainDecode(err))
	}
	// Read as unset, an explicit zero would run the tool once more.
	if r := verdict.Recovery; r != nil && r.Action == Retry && text.Get("recovery").Get("retries") == "0" {
		verdict.Recovery = nil
	}
	return verdict, nil
}

// explainDecode names the key at fault, leaving out Go's types and the value.
func explainDecode(err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	key := quote(strings.ReplaceAll(strings.TrimPrefix(string(semantic.JSONPointer), "/"), "/", "."))
	if errors.Is(err, json.ErrUnknownName) {
		return fmt.Errorf("unknown key %s", key)
	}
	return fmt.Errorf("key %s has a value of the wrong type", key)
}

// Rewrites reports whether the verdict has a value or a patch.
func (v Verdict) Rewrites() bool { return v.Value.Kind() != Absent || v.patches() }

func (v Verdict) patches() bool {
	return v.Patch.Kind() != Absent && v.Patch != "{}" && v.Patch != `""`
}
