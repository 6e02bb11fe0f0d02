package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// RouterSource is the source of outcomes and of the router's own records.
const RouterSource = "/hookweir"

const outcomeName Name = "outcome"

// Outcome is the merged answer to an event.
type Outcome struct {
	Decision       Decision  `json:"decision" doc:"allow, approve, ask, continue or deny"`
	Reason         string    `json:"reason,omitempty" doc:"Text for the model or the user"`
	Hook           string    `json:"hook,omitempty" doc:"The hook that decided"`
	Code           Code      `json:"code,omitempty" doc:"The fault, when the cause is not a hook's choice"`
	Value          JSON      `json:"value,omitzero" doc:"The new target, if it changed"`
	Context        []string  `json:"context,omitempty" doc:"Texts for the model"`
	SuppressOutput bool      `json:"suppressOutput,omitzero" doc:"Hide this output from the user"`
	Recovery       *Recovery `json:"recovery,omitempty" doc:"What to do about an error"`
	Approval       *Approval `json:"approval,omitempty" doc:"The approval to wait for, with ask"`
}

// Approval names a question that a person has yet to answer.
type Approval struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires"`
}

// From returns a resolved verdict as the outcome of one hook, for [Merge].
func (v Verdict) From(hook string) Outcome {
	return Outcome{
		Decision: v.Decision, Reason: v.Reason, Hook: hook, Value: v.Value,
		Context: v.Context, SuppressOutput: v.SuppressOutput, Recovery: v.Recovery,
	}
}

// Merge folds the answers of several hooks, given in file order, into one.
// The strongest decision wins and, among equals, the first. The last value
// stands.
func Merge(answers ...Outcome) Outcome {
	merged := Outcome{Decision: Allow}
	for _, a := range answers {
		if a.Decision.strength() > merged.Decision.strength() {
			merged.Decision, merged.Reason, merged.Hook, merged.Code, merged.Approval = a.Decision, a.Reason, a.Hook, a.Code, a.Approval
		}
		merged.Value = cmp.Or(a.Value, merged.Value)
		merged.Context = append(merged.Context, a.Context...)
		merged.SuppressOutput = merged.SuppressOutput || a.SuppressOutput
		merged.Recovery = stricter(merged.Recovery, a.Recovery)
	}
	if merged.Decision == Deny && merged.Reason == "" {
		merged.Reason = fmt.Sprintf("Denied by hook %s.", merged.Hook)
	}
	return merged
}

func stricter(held, offered *Recovery) *Recovery {
	if offered == nil {
		return held
	}
	next := Recovery{Action: offered.Action}
	if next.Action == Retry {
		next.Retries = min(max(offered.Retries, 1), MaxRetries)
	}
	if held == nil {
		return &next
	}
	order := slices.Index(RecoveryActions, next.Action) - slices.Index(RecoveryActions, held.Action)
	if order > 0 || order == 0 && next.Retries < held.Retries {
		return &next
	}
	return held
}

// Encode returns the outcome as the CloudEvent that answers the event eventID.
func (o Outcome) Encode(eventID string) []byte {
	reply := Event{ID: NewID(), Source: RouterSource, Name: outcomeName, Cause: eventID, Data: mustJSON(o)}
	return reply.Encode()
}

// mustJSON encodes our own types, whose JSON fields were checked on the way in.
func mustJSON(v any) JSON {
	text, err := ToJSON(v)
	if err != nil {
		panic(err)
	}
	return text
}

// ParseOutcome reads a router's reply, and refuses anything but a decision
// about the event eventID.
func ParseOutcome(reply []byte, eventID string) (Outcome, error) {
	var e struct {
		Version string  `json:"specversion"`
		ID      string  `json:"id"`
		Source  string  `json:"source"`
		Type    string  `json:"type"`
		Cause   string  `json:"causationid"`
		Outcome Outcome `json:"data"`
	}
	isCloudEvent := json.Unmarshal(reply, &e) == nil && e.Version == "1.0" && e.ID != "" && e.Source != ""
	if !isCloudEvent || e.Type != outcomeName.Type() || !slices.Contains(Decisions, e.Outcome.Decision) {
		return Outcome{}, errors.New("the reply is not an outcome")
	}
	// A router that could not read the event cannot name it, and only denies.
	if e.Cause != eventID && (e.Cause != "" || e.Outcome.Decision != Deny) {
		return Outcome{}, errors.New("the reply answers another event")
	}
	return e.Outcome, nil
}
