// Package file is the built-in observer that appends records to a file as JSON
// Lines.
package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/hookweir/hookweir/schema"
)

// Observer returns an observer that appends each record to the file at path,
// and returns once the line is on disk. The file and its directory are made
// with the first record, private to their owner.
func Observer(path string) (schema.Observer, error) {
	if path == "" {
		return nil, errors.New("the file's path is empty")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	log := &log{write: func(lines []byte) error { return appendLines(path, lines) }}
	return log.observe, nil
}

// log gathers the lines that arrive during one write into the next, so that
// they share its fsync.
type log struct {
	write func(lines []byte) error

	mu      sync.Mutex
	waiting *batch
	writing bool // a goroutine is in drain
}

type batch struct {
	lines []byte
	done  chan struct{}
	err   error // set before done is closed
}

func (l *log) observe(ctx context.Context, r *schema.Record) error {
	b := l.join(r.Encode())
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *log) join(line []byte) *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == nil {
		l.waiting = &batch{done: make(chan struct{})}
	}
	l.waiting.lines = append(append(l.waiting.lines, line...), '\n')
	if !l.writing {
		l.writing = true
		go l.drain()
	}
	return l.waiting
}

func (l *log) drain() {
	for {
		l.mu.Lock()
		b := l.waiting
		l.waiting, l.writing = nil, b != nil
		l.mu.Unlock()
		if b == nil {
			return
		}
		b.err = l.write(b.lines)
		close(b.done)
	}
}

// appendLines opens the file anew each time. That costs little beside the
// fsync, follows any kind of rotation, and leaves nothing to close.
func appendLines(path string, lines []byte) error {
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	opened, err := f.Stat()
	if err != nil {
		return err
	}
	if last := make([]byte, 1); opened.Size() == 0 {
		if err := syncDir(filepath.Dir(path)); err != nil {
			return err
		}
	} else if _, err := f.ReadAt(last, opened.Size()-1); err == nil && last[0] != '\n' {
		lines = append([]byte{'\n'}, lines...) // a crash or a full disk tore the last line
	}
	if _, err := f.Write(lines); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	// A file that was rotated meanwhile may have been compressed and removed
	// before the lines reached it. Twice is better than never.
	if current, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(opened, current) {
		return appendLines(path, lines)
	}
	return nil
}

// makeDir makes a directory and its parents, durably.
func makeDir(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncDir(parent)
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" { // it cannot sync a directory
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.Sync()
}
