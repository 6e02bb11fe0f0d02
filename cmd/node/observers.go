package node

import "context"

func (n *Node) startObservers(context.Context) error { return nil }
