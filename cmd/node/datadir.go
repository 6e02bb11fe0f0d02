package node

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/hookweir/hookweir/schema/bus"
)

// openDataDir makes the data directory private, and this process its only router.
func (n *Node) openDataDir(context.Context) (err error) {
	if n.Data == "" {
		if n.Data, err = bus.DataDir(); err != nil {
			return err
		}
	}
	if n.Data, err = filepath.Abs(n.Data); err != nil {
		return err
	}
	if err := makePrivate(n.Data); err != nil {
		return fmt.Errorf("the data directory: %w", err)
	}
	lock := flock.New(filepath.Join(n.Data, "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return fmt.Errorf("the data directory: %w", err)
	case !locked:
		return fmt.Errorf("the data directory %s is already in use by another hookweir: stop it, or choose another with --data", n.Data)
	}
	n.onStop(func() { _ = lock.Close() }) // the lock ends with the process in any case
	return nil
}

func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	switch {
	case err != nil || info.Mode().Perm() == 0o700:
		return err
	case info.Mode()&fs.ModeSticky != 0:
		return fmt.Errorf("%s is shared with other users: choose a directory inside it", dir)
	}
	return os.Chmod(dir, 0o700)
}
