package node

import "context"

func (n *Node) startHTTPAPI(context.Context) error { return nil }
