// Package disk keeps the data directory's disk from ever being quite full. A
// stream whose write fails takes no more until the server restarts, and a prune
// needs room for its own record.
package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookweir/hookweir/router/store"
)

const (
	mebibyte = 1 << 20
	// reserveFile holds room that is given back when another program fills the disk.
	reserveFile = "reserve"
	// While records are written, a measurement holds for as long as the fastest
	// of other programs would need to take the room, within these bounds.
	soonestLook, latestLook = 2 * time.Millisecond, 100 * time.Millisecond
	bytesPerNanosecond      = 16
)

// Guard says whether there is room for a record.
type Guard struct {
	dir   string
	log   *slog.Logger
	began time.Time

	floor   int64 // records are refused below this much free space
	low     int64 // and are warned of below this
	reserve int64

	room   atomic.Int64 // above the floor, less what was admitted since the measurement
	looked atomic.Int64 // when, as the time since began

	mu       sync.Mutex
	reserved bool
	wasFull  time.Time // when it was last seen below the floor
}

// NewGuard watches the disk that holds dir.
func NewGuard(dir string, log *slog.Logger) (*Guard, error) {
	_, size, err := Space(dir)
	if err != nil {
		return nil, fmt.Errorf("measuring the disk of %s: %w", dir, err)
	}
	total := int64(min(size, 1<<60))
	g := &Guard{
		dir: dir, log: log, began: time.Now(), reserved: true, // an earlier run may have left it
		floor: min(total/16, 64*mebibyte), low: min(total/4, 2048*mebibyte), reserve: min(total/32, mebibyte),
	}
	g.look()
	return g, nil
}

// Admit fails unless there is room for a record of that size, and counts it as written.
func (g *Guard) Admit(size int) error {
	holds := min(max(time.Duration(g.room.Load()/bytesPerNanosecond), soonestLook), latestLook)
	if time.Since(g.began)-time.Duration(g.looked.Load()) > holds {
		g.look()
	}
	if g.room.Add(-store.Copies*int64(size)) < 0 {
		g.room.Add(store.Copies * int64(size))
		return errFull
	}
	return nil
}

// Scarce returns the room that is left for records, and whether the disk is nearly full.
func (g *Guard) Scarce() (room int64, scarce bool) {
	room = g.room.Load()
	return room, room+g.floor < g.low
}

var errFull = errors.New(`the router's disk is full: free some space, or run "hookweir audit prune"`)

// Ready fails while there is no room for records of a usual size.
func (g *Guard) Ready() error {
	const usual = 64 << 10
	if g.look()-g.floor < store.Copies*usual {
		return errFull
	}
	return nil
}

// look measures the free space, and gives the reserve back if it is needed.
func (g *Guard) look() (free int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.looked.Store(int64(time.Since(g.began)))
	space, size, err := Space(g.dir)
	if free = int64(min(space, 1<<60)); err != nil || size == 0 { // then the write itself will tell
		free = 1 << 60
	}
	if g.room.Store(free - g.floor); free < g.floor {
		g.wasFull = time.Now()
	}
	if free < g.floor/2 && g.reserved {
		os.Remove(filepath.Join(g.dir, reserveFile))
		g.reserved = false
	}
	return free
}

// Recovering reports whether the disk was full a moment ago, so that a write
// may have failed, and has at least some room now.
func (g *Guard) Recovering() bool {
	const moment = 10 * time.Second
	free := g.look()
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Since(g.wasFull) < moment && free > g.reserve/2
}

// setAside makes the reserve. Its bytes are random, since zeros may take no room.
func (g *Guard) setAside() error {
	path := filepath.Join(g.dir, reserveFile)
	if info, err := os.Stat(path); err == nil && info.Size() == g.reserve {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(file, rand.Reader, g.reserve)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reserved = true
	return err
}

// Run keeps the reserve, and tells the log how the disk stands, until ctx ends.
func (g *Guard) Run(ctx context.Context) error {
	const every, repeatAfter = 100 * time.Millisecond, 10 * time.Minute
	level, told := slog.LevelInfo, time.Now()
	for tick := time.Tick(every); ; {
		free := g.look()
		now, message := slog.LevelInfo, "the disk has room again"
		switch {
		case g.Ready() != nil:
			now, message = slog.LevelError, "the disk is full: events are denied with audit_unavailable until there is room"
		case free < g.low || level != slog.LevelInfo && free < g.low+g.floor: // so as not to flap
			now, message = slog.LevelWarn, "the disk is nearly full"
		}
		if now != level || now != slog.LevelInfo && time.Since(told) > repeatAfter {
			g.log.Log(ctx, now, message, "dir", g.dir, "freeMiB", free/mebibyte, "neededMiB", g.floor/mebibyte)
			level, told = now, time.Now()
		}
		if free > 2*g.floor {
			if err := g.setAside(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}
