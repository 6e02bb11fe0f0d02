package node

import "context"

// AuditOptions are the settings for signed checkpoints.
type AuditOptions struct{}

func (n *Node) startAudit(context.Context) error { return nil }
