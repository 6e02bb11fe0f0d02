package api

import (
	"time"

	"github.com/hookweir/hookweir/schema"
)

// The verbs that look after keys. Each change is a key.changed record.
var (
	// CreateKey makes a key. An agent key without Agents may publish only as
	// the agent of its own name. The name of a revoked key may be used again.
	CreateKey = Verb[Caller, IssuedKey]{"keys.create", nil}
	// ListKeys returns every key, by name, and no secret.
	ListKeys = Verb[None, []Key]{"keys.list", nil}
	// RotateKey gives a key a new secret.
	RotateKey = Verb[Rotation, IssuedKey]{"keys.rotate", nil}
	// RevokeKey ends a key, and cuts its connections.
	RevokeKey = Verb[KeyRef, None]{"keys.revoke", nil}
)

// DefaultOverlap is how long the old secret of a rotated key goes on working.
const DefaultOverlap = 24 * time.Hour

// ObserverPrefix stands for $JS.API in the NATS account of observer keys.
const ObserverPrefix = "JS.hookweir.API"

// KeyRef names a key.
type KeyRef struct {
	Name string `json:"name"`
}

// Rotation asks for a new secret.
type Rotation struct {
	Name      string `json:"name"`
	OverlapMs *int64 `json:"overlapMs,omitempty"` // the longest that older secrets still work; unset, [DefaultOverlap]
}

// Key describes a key.
type Key struct {
	Name        string       `json:"name"`
	Role        Role         `json:"role"`
	Agents      schema.Globs `json:"agents,omitempty"`
	Local       bool         `json:"local,omitzero"` // its secret is in the router's data directory
	By          string       `json:"by,omitempty"`   // the key that made it
	Created     time.Time    `json:"created,omitzero"`
	Rotated     time.Time    `json:"rotated,omitzero"`
	OverlapEnds time.Time    `json:"overlapEnds,omitzero"` // set while an older secret still works
	Revoked     time.Time    `json:"revoked,omitzero"`
}

// IssuedKey is a key with its new secret, which is never shown again.
type IssuedKey struct {
	Key
	Secret  string `json:"secret"`
	URL     string `json:"url"`
	Warning string `json:"warning,omitempty"`
}
