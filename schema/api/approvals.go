package api

import (
	"time"

	"github.com/hookweir/hookweir/schema"
)

// The verbs of approvals.
var (
	// ListApprovals returns those that wait and that the caller may answer, oldest first.
	ListApprovals = Verb[None, []PendingApproval]{"approvals.list", []Role{RoleApprover}}
	// ShowApproval returns one that waits, with its exact arguments however large.
	ShowApproval = Verb[ApprovalRef, PendingApproval]{"approvals.show", []Role{RoleApprover}}
	// AnswerApproval approves or rejects. The first answer wins.
	AnswerApproval = Verb[ApprovalAnswer, None]{"approvals.answer", []Role{RoleApprover}}
	// WaitApproval returns when the caller's own approval is settled and
	// recorded, or with the decision ask when the wait is over: call it again.
	WaitApproval = Verb[ApprovalWait, Resolution]{"approvals.wait", []Role{RoleAgent}}
	// WithdrawApproval rejects the caller's own approval once it stops waiting.
	WithdrawApproval = Verb[ApprovalRef, None]{"approvals.withdraw", []Role{RoleAgent}}
)

// ApprovalRef names an approval.
type ApprovalRef struct {
	ID string `json:"id"`
}

// PendingApproval is a question that waits for a person.
type PendingApproval struct {
	ID         string       `json:"id"`
	Agent      string       `json:"agent"`
	Caller     string       `json:"caller"`
	Session    string       `json:"session,omitempty"`
	Run        string       `json:"run,omitempty"`
	Event      schema.Name  `json:"event"`
	EventID    string       `json:"eventId"`
	ToolName   string       `json:"toolName,omitempty"`
	ToolCallID string       `json:"toolCallId,omitempty"`
	Arguments  schema.JSON  `json:"arguments,omitzero"` // the final target; a list leaves out large ones
	Size       int          `json:"size"`               // of the arguments, in bytes
	Hook       string       `json:"hook"`
	Reason     string       `json:"reason,omitempty"`
	Approvers  schema.Globs `json:"approvers,omitempty"`
	Opened     time.Time    `json:"opened"`
	Expires    time.Time    `json:"expires"`
}

// ApprovalAnswer is a person's answer.
type ApprovalAnswer struct {
	ID      string `json:"id"`
	Approve bool   `json:"approve"`
	Via     string `json:"via,omitempty"` // such as cli or console
	Note    string `json:"note,omitempty"`
}

// ApprovalWait asks to be told when an approval is settled.
type ApprovalWait struct {
	ID     string `json:"id"`
	WaitMs int    `json:"waitMs,omitzero"` // 5,000 if unset, and at most 25,000
}

// Resolution is the state of an approval: approve, deny or, while it waits, ask.
type Resolution struct {
	Decision schema.Decision `json:"decision"`
	Reason   string          `json:"reason,omitempty"`
	By       string          `json:"by,omitempty"`
	Via      string          `json:"via,omitempty"`
	Note     string          `json:"note,omitempty"`
}
