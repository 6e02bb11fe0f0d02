package node

import "context"

func (n *Node) startTelemetry(context.Context) error { return nil }
