package schema

// The payloads of the records that a router writes about its own work.

// ApprovalResolved is the answer to an approval.
type ApprovalResolved struct {
	ApprovalID string `json:"approvalId" doc:"The approval"`
	Event      Name   `json:"event" doc:"The event that waited"`
	ToolName   string `json:"toolName,omitempty" doc:"The tool that waited"`
	ToolCallID string `json:"toolCallId,omitempty" doc:"The call that waited"`
	By         string `json:"by" doc:"The key that answered; empty if the approval expired"`
	Via        string `json:"via" doc:"How it was answered, such as cli, console or expiry"`
	Note       string `json:"note,omitempty" doc:"The approver's note"`
}

// ShadowFinished is the verdict of a shadow hook that ended after the answer.
// The record's one step holds the verdict.
type ShadowFinished struct {
	Hook     string `json:"hook" doc:"The shadow hook"`
	Event    Name   `json:"event" doc:"The event that it judged"`
	ToolName string `json:"toolName,omitempty" doc:"That event's tool"`
}

// ConfigChanged says that a revision of the config came into force.
type ConfigChanged struct {
	Revision uint64 `json:"revision" doc:"The revision"`
	Digest   string `json:"digest" doc:"The digest of its text"`
	By       string `json:"by" doc:"The key that published it"`
	File     string `json:"file,omitempty" doc:"The file that a router follows, if it came from one"`
}

// KeyChanged says that an access key or the signing key changed.
type KeyChanged struct {
	Name   string `json:"name" doc:"The key"`
	Action string `json:"action" doc:"created, rotated or revoked"`
	Role   string `json:"role,omitempty" doc:"Its role"`
	Public string `json:"public,omitempty" doc:"The public half of a signing key"`
	By     string `json:"by" doc:"The key that made the change"`
}

// ObserverFailed says that an observer gave up on a record, or missed some.
type ObserverFailed struct {
	Observer string `json:"observer" doc:"The observer"`
	Record   uint64 `json:"record" doc:"The number of the record"`
	Through  uint64 `json:"through,omitzero" doc:"The last of several records that left the feed unseen"`
	Attempts int    `json:"attempts,omitzero" doc:"How often it was tried"`
	Error    string `json:"error" doc:"The last error"`
}

// EventRefused stands in for what could not be judged, without its content.
type EventRefused struct {
	Cause  Code   `json:"cause" doc:"The outcome's code"`
	Event  Name   `json:"event,omitempty" doc:"The event that the subject named"`
	Size   int    `json:"size,omitzero" doc:"The message's size in bytes"`
	Digest string `json:"digest,omitempty" doc:"The message's digest"`
	Count  int    `json:"count,omitzero" doc:"How many were refused, for causes that are only counted"`
}

// JournalPruned says that an operator had the oldest records removed.
type JournalPruned struct {
	First uint64 `json:"first" doc:"The number of the first record that is kept"`
	By    string `json:"by" doc:"The key that asked for it"`
}

// RecordLost fills the place in the feed of a record that a damaged journal no
// longer holds.
type RecordLost struct{}

// EventName implements [Payload].
func (ApprovalResolved) EventName() Name { return EventApprovalResolved }

// EventName implements [Payload].
func (ShadowFinished) EventName() Name { return EventShadowFinished }

// EventName implements [Payload].
func (ConfigChanged) EventName() Name { return EventConfigChanged }

// EventName implements [Payload].
func (KeyChanged) EventName() Name { return EventKeyChanged }

// EventName implements [Payload].
func (ObserverFailed) EventName() Name { return EventObserverFailed }

// EventName implements [Payload].
func (EventRefused) EventName() Name { return EventEventRefused }

// EventName implements [Payload].
func (JournalPruned) EventName() Name { return EventJournalPruned }

// EventName implements [Payload].
func (RecordLost) EventName() Name { return EventRecordLost }
