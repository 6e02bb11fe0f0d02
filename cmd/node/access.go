package node

import "context"

// AccessOptions are the settings for keys and TLS.
type AccessOptions struct{}

func (n *Node) startAccess(context.Context) error { return nil }
