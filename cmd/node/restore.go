package node

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hookweir/hookweir/router/backup"
	"github.com/hookweir/hookweir/router/cluster"
	"github.com/hookweir/hookweir/schema/bus"
)

// Restore fills an empty data directory from a backup, or an empty account of
// the cluster that the options name.
func Restore(ctx context.Context, options Options, from *backup.Backup, progress backup.Progress) (err error) {
	n := &Node{Options: options}
	fill := func(open func() error) error {
		defer n.Stop()
		if err := open(); err != nil {
			return err
		}
		return from.Restore(ctx, n.store, progress)
	}
	if n.NATS != "" {
		return fill(func() error { return n.visit(ctx) })
	}
	dir, err := emptyDataDir(n.Data)
	if err != nil {
		return err
	}
	// The store takes its place only when it is whole.
	n.Data, n.Listen = filepath.Join(dir, "restoring"), "127.0.0.1:0"
	if err := os.Mkdir(n.Data, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(n.Data)
	if err := fill(n.embed); err != nil {
		return err
	}
	const store = "jetstream"
	return os.Rename(filepath.Join(n.Data, store), filepath.Join(dir, store))
}

// visit opens a cluster's store, and takes no part in its work.
func (n *Node) visit(ctx context.Context) error {
	files, err := n.credentials()
	if err != nil {
		return err
	}
	servers := cluster.Servers{URL: n.NATS, Credentials: files}
	facts, err := servers.Survey(ctx, n.Log)
	if err != nil {
		return fmt.Errorf("connecting to NATS: %w", err)
	}
	n.connect = servers.Connect
	return n.openStore(cmp.Or(n.Replicas, facts.Replicas))
}

func emptyDataDir(dir string) (_ string, err error) {
	if dir == "" {
		if dir, err = bus.DataDir(); err != nil {
			return "", err
		}
	}
	entries, _ := os.ReadDir(dir) // if it cannot be read, it cannot be made private either
	for _, entry := range entries {
		if entry.Name() != "lost+found" {
			return "", fmt.Errorf("%s is not empty: restore into a new directory, with --data", dir)
		}
	}
	return dir, makePrivate(dir)
}
