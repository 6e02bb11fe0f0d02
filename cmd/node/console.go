package node

import "context"

func (n *Node) startConsole(context.Context) error { return nil }

// ConsoleLink returns a link that signs in to the console once.
func (n *Node) ConsoleLink() string { return "" }
