package node

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hookweir/hookweir/router/backup"
	"github.com/hookweir/hookweir/schema/bus"
)

// Restore fills an empty data directory, or an empty account of a cluster, from
// a backup. It returns the data directory.
func Restore(ctx context.Context, options Options, from *backup.Backup, progress backup.Progress) (dir string, err error) {
	if dir = options.Data; dir == "" {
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
	if err := makePrivate(dir); err != nil {
		return "", err
	}
	// The store takes its place only when it is whole.
	staging := filepath.Join(dir, "restoring")
	if err := os.Mkdir(staging, 0o700); err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	options.Data, options.Listen = staging, "127.0.0.1:0"
	n := &Node{Options: options}
	if err = n.startBus(ctx); err == nil {
		err = from.Restore(ctx, n.store, progress)
	}
	if n.Stop(); err != nil {
		return "", err
	}
	const store = "jetstream"
	return dir, os.Rename(filepath.Join(staging, store), filepath.Join(dir, store))
}
