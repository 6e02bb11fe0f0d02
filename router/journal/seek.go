package journal

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// nearEnough is how many records a seek leaves its caller to pass over.
const nearEnough = 128

// Seek returns a position at or shortly before a record, and never before the
// journal's start.
func (j *Journal) Seek(ctx context.Context, record uint64) (Position, error) {
	tip := j.Tip()
	if record >= tip.Record {
		return tip, nil
	}
	start, err := j.Start(ctx)
	if err != nil {
		return Position{}, err
	}
	best, above := j.marks.around(record, start, tip)
	for low, high := best.Message+1, above.Message; low < high && best.Record+nearEnough < record; {
		middle := low + (high-low)/2
		anchor, err := j.anchorAt(ctx, middle)
		if err != nil {
			return Position{}, err
		}
		j.marks.add(anchor)
		if anchor.Message == 0 || anchor.Record > record {
			high = middle
			continue
		}
		low = middle + 1
		if anchor.Message > best.Message {
			best = anchor
		}
	}
	return best, nil
}

// Remember tells the journal of a position that a later [Journal.Seek] will want.
func (j *Journal) Remember(at Position) { j.marks.add(at) }

// SeekTime returns the position of the first batch stored at or after t, or
// the tip if there is none.
func (j *Journal) SeekTime(ctx context.Context, t time.Time) (Position, error) {
	tip := j.Tip()
	start, err := j.Start(ctx)
	if err != nil || t.Before(time.Unix(0, 0)) {
		return start, err
	}
	if t.After(time.Now().AddDate(1, 0, 0)) { // the server's nanoseconds would overflow
		return tip, nil
	}
	found, err := j.fromLeader(ctx, leaderQuery{Time: t})
	if err != nil || len(found) == 0 {
		return tip, err
	}
	at := start
	if found[0].anchor.Message > start.Message {
		at = found[0].anchor
	}
	for batch, err := range j.Read(ctx, at, found[0].sequence) {
		if err != nil {
			return Position{}, err
		}
		at = batch.End
	}
	return at, nil
}

// anchorAt returns the anchor of the first message at or after a sequence, or
// zero if there is none.
func (j *Journal) anchorAt(ctx context.Context, sequence uint64) (Position, error) {
	page, err := j.page(ctx, sequence, 1)
	if len(page) == 0 {
		return Position{}, err
	}
	return page[0].anchor, err
}

// marks are known positions, in order, that narrow the next seek.
type marks struct {
	mu    sync.Mutex
	known []Position
}

func (m *marks) add(at Position) {
	const most = 4096
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.known) == most {
		m.known = m.known[:0]
	}
	if i, found := slices.BinarySearchFunc(m.known, at.Record, byRecord); !found {
		m.known = slices.Insert(m.known, i, at)
	}
}

// around narrows two positions that enclose a record.
func (m *marks) around(record uint64, below, above Position) (Position, Position) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, _ := slices.BinarySearchFunc(m.known, record+1, byRecord)
	if i > 0 && m.known[i-1].Message > below.Message {
		below = m.known[i-1]
	}
	if i < len(m.known) && m.known[i].Message < above.Message {
		above = m.known[i]
	}
	return below, above
}

func byRecord(p Position, record uint64) int { return cmp.Compare(p.Record, record) }
