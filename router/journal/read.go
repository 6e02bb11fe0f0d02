package journal

import (
	"context"
	"fmt"
	"iter"
)

// Read yields the batches from a position up to, but without, the message end.
// JetStream passes over a damaged message in silence; Read yields it as a
// damaged batch, and goes on with the right numbers.
func (j *Journal) Read(ctx context.Context, from Position, end uint64) iter.Seq2[Batch, error] {
	return j.read(ctx, from, end, j.expectedPage)
}

// Follow is [Journal.Read] for a reader that keeps up with the tip. What this
// router has just written comes from memory, and without its time.
func (j *Journal) Follow(ctx context.Context, from Position, end uint64) iter.Seq2[Batch, error] {
	return j.read(ctx, from, end, func(ctx context.Context, from, count uint64) ([]message, error) {
		if page := j.recent.page(from, count); len(page) > 0 {
			return page, nil
		}
		return j.page(ctx, from, count)
	})
}

func (j *Journal) read(ctx context.Context, from Position, end uint64, source pager) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		at := from
		// skipTo yields the stretch that is missing before a message, if any.
		skipTo := func(message uint64) bool {
			if message <= at.Message {
				return true
			}
			next, err := j.afterLoss(ctx, at, message)
			lost := Batch{Position: at, End: next, Damaged: true}
			at = next
			return yield(lost, err) && err == nil
		}
		for msg, err := range source.messages(ctx, from.Message, end) {
			if err != nil {
				yield(Batch{}, err)
				return
			}
			if !skipTo(msg.sequence) {
				return
			}
			if msg.anchor.Message == at.Message && msg.anchor != at {
				yield(Batch{}, fmt.Errorf("the journal was altered: message %d claims to begin with record %d, not %d", at.Message, msg.anchor.Record, at.Record))
				return
			}
			batch := msg.batch(at)
			if at = batch.End; !yield(batch, nil) {
				return
			}
		}
		skipTo(end)
	}
}

func (m message) batch(at Position) Batch {
	batch := Batch{Position: at, End: Position{at.Message + 1, at.Record + m.count}, Time: m.time, Damaged: !m.holds(m.body), EndsFetch: m.endsPage}
	if !batch.Damaged {
		batch.Body = m.body
	}
	return batch
}

// afterLoss numbers the message that follows a loss, by counting back from the
// first anchor beyond it.
func (j *Journal) afterLoss(ctx context.Context, lost Position, next uint64) (Position, error) {
	info, err := j.info(ctx)
	if err != nil {
		return Position{}, err
	}
	if start := startOf(info); start.Message >= next {
		return start, nil
	}
	before, total := map[uint64]uint64{}, uint64(0) // records between next and each later message
	for msg, err := range pager(j.page).messages(ctx, next, info.State.LastSeq+1) {
		if err != nil {
			return Position{}, err
		}
		before[msg.sequence] = total
		total += msg.count
		if count, seen := before[msg.anchor.Message]; seen && msg.anchor.Record >= lost.Record+count {
			return Position{next, msg.anchor.Record - count}, nil
		}
	}
	if tip := j.Tip(); tip.Message == next { // we counted them when they were written
		return tip, nil
	}
	return Position{next, lost.Record + (next-lost.Message)*maxBatch}, nil
}

// ReadAt returns the batch at a position that an earlier read gave.
func (j *Journal) ReadAt(ctx context.Context, at Position) (Batch, error) {
	for batch, err := range j.Read(ctx, at, at.Message+1) {
		return batch, err
	}
	return Batch{}, ctx.Err()
}
