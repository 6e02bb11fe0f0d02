package hook

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hookweir/hookweir/schema/bus"
)

// fileTally is the [harness.Tally] of a process that lasts for one call. It
// keeps a file for each key that is not zero.
type fileTally struct{}

const tallyFormat = "v1 %d\n"

func (fileTally) path(key string) (string, error) {
	dir, err := bus.DataDir()
	return filepath.Join(dir, "tally", fmt.Sprintf("%x", sha256.Sum256([]byte(key)))), err
}

func (t fileTally) Get(key string) (count int) {
	if path, err := t.path(key); err == nil {
		text, _ := os.ReadFile(path)
		_, _ = fmt.Sscanf(string(text), tallyFormat, &count) // no file is zero
	}
	return count
}

func (t fileTally) Set(key string, count int) error {
	path, err := t.path(key)
	if err != nil {
		return err
	}
	if count == 0 {
		return os.RemoveAll(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(nil, tallyFormat, count), 0o600)
}
