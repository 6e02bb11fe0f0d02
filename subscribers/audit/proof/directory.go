package proof

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Directory is an [Archive] of files that are private to their owner.
type Directory struct {
	path  string
	made  bool
	files []*os.File
}

// NewDirectory makes a directory, or takes an empty one.
func NewDirectory(path string) (*Directory, error) {
	entries, err := os.ReadDir(path)
	if len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty: choose a new directory", path)
	}
	return &Directory{path: path, made: errors.Is(err, fs.ErrNotExist)}, os.MkdirAll(path, 0o700)
}

// Create implements [Archive].
func (d *Directory) Create(name string) (io.Writer, error) {
	file, err := os.OpenFile(filepath.Join(d.path, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	d.files = append(d.files, file)
	return file, nil
}

// Close puts the files on disk, since an export may be followed by a prune.
func (d *Directory) Close() (err error) {
	for _, file := range d.files {
		err = errors.Join(err, file.Sync(), file.Close())
	}
	return err
}

// Discard removes what was written.
func (d *Directory) Discard() {
	for _, file := range d.files {
		file.Close()
		os.Remove(file.Name())
	}
	if d.made {
		os.Remove(d.path)
	}
}
