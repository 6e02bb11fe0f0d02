package node

import (
	"context"
	"os"

	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
)

func (n *Node) startConfig(context.Context) error {
	cfg := config.Default()
	if n.Config != "" {
		text, err := os.ReadFile(n.Config)
		if err != nil {
			return err
		}
		if cfg, err = config.Parse(text, n.Config); err != nil {
			return err
		}
	}
	c, err := chain.New(cfg, 0, n.action)
	if err != nil {
		return err
	}
	n.Router.Use(c)
	for _, configured := range n.configured {
		configured(cfg)
	}
	return nil
}
