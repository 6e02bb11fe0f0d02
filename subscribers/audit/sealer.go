package audit

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

const (
	// gather is the pause between seals: it makes for large reads and few fsyncs.
	gather = 200 * time.Millisecond
	// lookUp is how often a quiet sealer looks for a new key.
	lookUp = 500 * time.Millisecond
	// lastCall is how long a sealer that is told to stop goes on, to sign the rest.
	lastCall = 2 * time.Second
	// complainEvery is how often a refusal to sign is repeated in the log.
	complainEvery = time.Minute
)

// refusal is a reason not to sign that will not pass by itself.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Seal signs new records until ctx ends or something fails. Call it again to go
// on. One router should run it, but more do no harm.
func (l *Log) Seal(ctx context.Context) error {
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastCall, cancel) })()
	s := &sealer{Log: l, out: l.startSinks(work)}
	defer s.out.close()
	defer l.trouble.Store(nil)

	for complained := (time.Time{}); ctx.Err() == nil; bus.Pause(ctx, lookUp) {
		err := s.run(ctx, work)
		if _, refused := errors.AsType[refusal](err); !refused {
			return err
		}
		if l.trouble.Store(new(err.Error())); time.Since(complained) > complainEvery {
			l.Logger.Error("no checkpoints are being signed; agents are still answered", "cause", err)
			complained = time.Now()
		}
	}
	return nil
}

type sealer struct {
	*Log
	out      *sinks
	sequence uint64      // of the last seal
	tree     *proof.Tree // as signed
	at       journal.Position
	signed   bool // there is a checkpoint
}

// run uses work for all that it does, and ctx only to know when to stop.
func (s *sealer) run(ctx, work context.Context) error {
	if err := s.resume(work); err != nil {
		return err
	}
	for {
		last, before := ctx.Err() != nil, s.sequence
		if err := s.catchUp(work); err != nil || last {
			return err
		}
		s.trouble.Store(nil)
		if s.sequence != before {
			bus.Pause(ctx, gather)
		}
		idle, wake := context.WithTimeout(ctx, lookUp)
		_, _ = s.Journal.Wait(idle, s.at.Record) // with no record, it is time to look at the key
		wake()
	}
}

func (s *sealer) catchUp(ctx context.Context) error {
	ring, err := s.keys(ctx)
	if err != nil {
		return err
	}
	key, err := s.signer(ring)
	if err != nil {
		return err
	}
	if err := s.recordChange(ctx, &ring); err != nil {
		return err
	}
	tip := s.Journal.Tip() // only what the server has stored, and so synced
	var leaves []byte
	for h, err := range s.leaves(ctx, s.at, s.tree.Size, tip) {
		if err == nil && len(leaves) == maxLeaves*tlog.HashSize {
			err, leaves = s.seal(ctx, ring.Origin, key, leaves), leaves[:0]
		}
		if err != nil {
			return err
		}
		leaves = append(leaves, h[:]...)
	}
	if s.at = tip; len(leaves) == 0 && s.signed {
		return nil
	}
	return s.seal(ctx, ring.Origin, key, leaves)
}

// leaves yields the hashes of the records after a number. A record that is
// lost has a hash of zeros, which nothing matches.
func (s *sealer) leaves(ctx context.Context, from journal.Position, after uint64, tip journal.Position) iter.Seq2[tlog.Hash, error] {
	return func(yield func(tlog.Hash, error) bool) {
		var hasher proof.Hasher
		var line []byte
		for batch, err := range s.Journal.Follow(ctx, from, tip.Message) {
			if err != nil {
				yield(tlog.Hash{}, err)
				return
			}
			for number, record := range batch.Records() {
				if number <= after {
					continue
				}
				if line, after = schema.AppendNumbered(line[:0], record, number), number; !yield(proof.Leaf(&hasher, line), nil) {
					return
				}
			}
			if after+1 < batch.End.Record {
				s.Logger.Error("records were lost before they were signed", "from", after+1, "to", batch.End.Record-1)
			}
			for ; after+1 < batch.End.Record; after++ {
				if !yield(tlog.Hash{}, nil) {
					return
				}
			}
		}
	}
}

func (s *sealer) seal(ctx context.Context, origin string, key *Key, leaves []byte) error {
	step := &seal{After: s.tree.Size, leaves: leaves}
	tree := step.grow(s.tree.Clone(), step.size())
	checkpoint := proof.Checkpoint{Origin: origin, Size: tree.Size, Root: tree.Root()}
	var err error
	if checkpoint.Note, err = key.sign(checkpoint.Text()); err != nil {
		return err
	}
	if s.sequence, err = s.seals.add(ctx, s.sequence, s.tree, leaves, checkpoint.Note); err != nil {
		return err
	}
	s.tree, s.signed = tree, true
	s.out.send(checkpoint)
	return nil
}
