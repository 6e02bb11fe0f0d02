package node

import (
	"context"

	"github.com/hookweir/hookweir/router/httpapi"
)

func (n *Node) startHTTPAPI(context.Context) error {
	for pattern, handle := range httpapi.New(n.Router, &n.verbs, n.keys.Authenticate).Routes() {
		n.routes.Handle(pattern, handle)
	}
	return nil
}
