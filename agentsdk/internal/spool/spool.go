// Package spool is a bounded queue on disk that many processes share.
//
// Each entry is a file named TIME-DIGEST-SIZE.v1, so that one listing gives the
// order, the duplicates and the space in use. Entries of another version are
// left for a program that knows them.
package spool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
)

const (
	waiting  = ".v1"
	setAside = ".refused"
	// lockWait bounds how long a stuck process can hold up the others' writes.
	lockWait = 10 * time.Second
)

// ErrUndeliverable marks an entry that no retry will deliver.
var ErrUndeliverable = errors.New("cannot be delivered")

// Spool is a directory of entries. It is made by the first [Spool.Put].
type Spool struct {
	Dir        string
	MaxEntries int
	MaxBytes   int
}

// Put stores an entry durably, unless one with that time and id is there. A
// full spool refuses it and keeps what it has.
func (s Spool) Put(at time.Time, id string, entry []byte) error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock, err := s.lock(ctx, "write.lock")
	if err != nil {
		return err
	}
	defer lock.Close()

	files, err := os.ReadDir(s.Dir)
	if err != nil {
		return err
	}
	digest := sha256.Sum256([]byte(id))
	stem := fmt.Sprintf("%020d-%x-", max(at.UnixNano(), 0), digest[:8])
	count, size := 1, len(entry)
	for _, file := range files {
		name, version, _ := strings.Cut(file.Name(), ".")
		held, err := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
		switch {
		case err != nil: // not an entry
		case strings.HasPrefix(version, "tmp"): // its writer died
			_ = os.Remove(filepath.Join(s.Dir, file.Name()))
		case strings.HasPrefix(name, stem):
			return nil
		default:
			count, size = count+1, size+held
		}
	}
	if count > s.MaxEntries || size > s.MaxBytes {
		return fmt.Errorf("%s is full: it holds at most %d events and %d bytes", s.Dir, s.MaxEntries, s.MaxBytes)
	}
	return write(filepath.Join(s.Dir, stem+strconv.Itoa(len(entry))), entry)
}

func write(path string, entry []byte) error {
	// The library's own temporary name extends the one that it is given, and
	// must not look like an entry of some version.
	if err := atomic.WriteFile(path+".tmp", bytes.NewReader(entry)); err != nil {
		return err
	}
	if err := os.Rename(path+".tmp", path+waiting); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // not every system can
		_ = dir.Close()
	}
	return nil
}

// Drain hands each entry to deliver, oldest first, and then removes it. It
// stops at an error, except that an [ErrUndeliverable] entry is set aside. One
// process drains at a time; a crash repeats at most one entry.
func (s Spool) Drain(ctx context.Context, deliver func(entry []byte) error) error {
	if paths, err := s.list(); len(paths) == 0 {
		return err
	}
	lock, err := s.lock(ctx, "drain.lock")
	if err != nil {
		return err
	}
	defer lock.Close()

	paths, err := s.list()
	if err != nil {
		return err
	}
	var refused error
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return err
		}
		entry, err := os.ReadFile(path)
		if err == nil {
			err = deliver(entry)
		}
		switch {
		case err == nil:
			err = os.Remove(path)
		case errors.Is(err, ErrUndeliverable):
			refused = fmt.Errorf("%s %w", path+setAside, err)
			err = os.Rename(path, path+setAside)
		}
		if err != nil {
			return err
		}
	}
	return refused
}

func (s Spool) list() ([]string, error) {
	files, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, file := range files {
		if filepath.Ext(file.Name()) == waiting {
			paths = append(paths, filepath.Join(s.Dir, file.Name()))
		}
	}
	return paths, err
}

func (s Spool) lock(ctx context.Context, name string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(s.Dir, name))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", lock.Path(), err)
	}
	return lock, nil
}
