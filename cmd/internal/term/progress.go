package term

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// quietStart keeps short work from flashing a line.
	quietStart  = 400 * time.Millisecond
	redrawEvery = 100 * time.Millisecond
	eraseLine   = "\r\x1b[K"
)

// Progress is one line on a terminal that says how far long work has come.
// Anywhere else it writes nothing.
type Progress struct {
	w     io.Writer
	label string
	width int

	mu    sync.Mutex
	due   time.Time
	shown bool
}

// NewProgress returns the progress of work with a label such as "Verifying".
func NewProgress(w io.Writer, label string) *Progress {
	return &Progress{w: w, label: label, width: Width(w), due: time.Now().Add(quietStart)}
}

// Update says how much is done. A total of zero is unknown.
func (p *Progress) Update(done, total uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width == 0 || time.Now().Before(p.due) {
		return
	}
	line := fmt.Sprintf("%s: %d", p.label, done)
	if total > 0 {
		line = fmt.Sprintf("%s of %d (%d%%)", line, total, min(done, total)*100/total)
	}
	fmt.Fprint(p.w, eraseLine, Clip(Safe(line), p.width-1))
	p.due, p.shown = time.Now().Add(redrawEvery), true
}

// Clear removes the line, so that other output can follow. A later update draws it again.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.w, eraseLine)
		p.shown = false
	}
}
