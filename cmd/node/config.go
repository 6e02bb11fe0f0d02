package node

import (
	"context"
	"path/filepath"

	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/config/revisions"
	"github.com/hookweir/hookweir/schema"
)

func (n *Node) startConfig(ctx context.Context) (err error) {
	options := revisions.Options{
		Store: n.store, Prepare: n.prepare, Log: n.Log,
		Record: func(ctx context.Context, e *schema.Event) error { return n.Router.Notice(ctx, e, schema.Outcome{}) },
	}
	if n.Config != "" {
		if options.File, err = filepath.Abs(n.Config); err != nil {
			return err
		}
	}
	keeper, err := revisions.Start(ctx, options)
	if err != nil {
		return err
	}
	n.onStop(keeper.Stop)
	keeper.Register(&n.verbs)
	return nil
}

func (n *Node) prepare(cfg *config.Config, revision uint64) (install func(), err error) {
	if err := Protect(cfg, n.Data, n.Config); err != nil {
		return nil, err
	}
	actions, err := n.actions().Prepare(cfg)
	if err != nil {
		return nil, err
	}
	c, err := chain.New(cfg, revision, n.monitor.Hooks(actions))
	if err != nil {
		return nil, err
	}
	return func() {
		n.Router.Use(c)
		for _, configured := range n.configured {
			configured(cfg)
		}
	}, nil
}
