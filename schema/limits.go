package schema

import "time"

// The limits that routers enforce.
const (
	// MaxEventSize is the most bytes in an event, and in a rewritten target.
	MaxEventSize = 8 << 20
	// MaxDepth is the most levels of nesting in an event's data or a verdict.
	MaxDepth = 200
	// MaxAttributeSize is the most bytes in one CloudEvents attribute.
	MaxAttributeSize = 4 << 10
	// MaxReasonSize is the most bytes in a verdict's reason.
	MaxReasonSize = 64 << 10
	// MaxContextSize is the most bytes in all of one verdict's context.
	MaxContextSize = 1 << 20
	// MaxVerdictSize is the most bytes in a hook's whole reply.
	MaxVerdictSize = MaxEventSize + MaxContextSize + MaxReasonSize
	// MaxRetries is the most retries that a recovery grants.
	MaxRetries = 10
)

// The values that hold when nothing else is said.
const (
	// DefaultTimeout is how long a caller waits for an outcome.
	DefaultTimeout = 10 * time.Second
	// DefaultHookTimeout is how long one hook may take.
	DefaultHookTimeout = 5 * time.Second
	// DefaultApprovalExpiry is how long an approval waits for a person.
	DefaultApprovalExpiry = 5 * time.Minute
	// DefaultMaxContinuations is how often one hook may send a run back to work.
	DefaultMaxContinuations = 3
)
