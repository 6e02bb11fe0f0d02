package audit

import (
	"context"
	"fmt"
	"math"
	"math/bits"

	"github.com/synadia-io/orbit.go/jetstreamext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// Leaves answers [api.ReadLeaves].
func (l *Log) Leaves(ctx context.Context, _ api.Caller, q api.LeafQuery) (api.Leaves, error) {
	f, err := l.seals.finder(ctx)
	if err != nil {
		return api.Leaves{}, err
	}
	first, err := f.find(ctx, max(q.From, 1))
	if first == nil {
		return api.Leaves{From: q.From}, err
	}
	page := api.Leaves{From: max(q.From, first.After+1)}
	page.Hashes = first.leaves[(page.From-first.After-1)*tlog.HashSize:]

	// A quiet router makes a seal for every record, so they are read many at a time.
	const pageSeals, pageBytes = 1024, 2 * maxLeaves * tlog.HashSize
	more, err := jetstreamext.GetBatch(ctx, l.JS, Stream, pageSeals, jetstreamext.GetBatchSeq(first.sequence+1), jetstreamext.GetBatchMaxBytes(pageBytes))
	if err != nil {
		return api.Leaves{}, err
	}
	size := first.size()
	for msg, ended := range more {
		if ended != nil { // whatever the cause, the next page begins here
			break
		}
		s, err := decodeSeal(msg)
		if err != nil {
			return api.Leaves{}, err
		}
		if s.After != size || len(page.Hashes)+len(s.leaves) > pageBytes {
			break
		}
		page.Hashes, size = append(page.Hashes, s.leaves...), s.size()
	}
	return page, nil
}

// Subtrees answers [api.ReadSubtrees].
func (l *Log) Subtrees(ctx context.Context, _ api.Caller, q api.SubtreeQuery) (api.Subtrees, error) {
	if len(q.Subtrees) > api.MaxSubtrees {
		return api.Subtrees{}, api.Errorf(api.Invalid, "at most %d subtrees can be asked for at once", api.MaxSubtrees)
	}
	f, err := l.seals.finder(ctx)
	if err != nil {
		return api.Subtrees{}, err
	}
	var reply api.Subtrees
	for _, s := range q.Subtrees {
		if s.Last == 0 || s.Level < 0 || s.Level > bits.TrailingZeros64(s.Last) {
			return api.Subtrees{}, api.Errorf(api.Invalid, "no subtree of level %d ends with record %d", s.Level, s.Last)
		}
		before, leaf, err := f.upTo(ctx, s.Last)
		if err != nil {
			return api.Subtrees{}, err
		}
		h := before.Join(s.Level, leaf)
		reply.Hashes = append(reply.Hashes, h[:]...)
	}
	return reply, nil
}

// finder looks seals up by record. Its searches share their steps, so those
// for neighbouring records cost little.
type finder struct {
	seals seals
	end   uint64
	sizes map[uint64]uint64 // of the tree after the first seal at or after a sequence

	seal *seal
	tree *proof.Tree // ends within seal
}

func (s seals) finder(ctx context.Context) (*finder, error) {
	end, err := s.end(ctx)
	return &finder{seals: s, end: end, sizes: map[uint64]uint64{}}, err
}

// find returns the first seal that reaches a record, or nil. If seals are lost, it may begin later.
func (f *finder) find(ctx context.Context, number uint64) (*seal, error) {
	low, high := uint64(1), f.end+1
	for low < high {
		middle := low + (high-low)/2
		size, known := f.sizes[middle]
		if !known {
			s, err := f.seals.next(ctx, middle)
			if err != nil {
				return nil, err
			}
			if size = math.MaxUint64; s != nil {
				size = s.size()
			}
			f.sizes[middle] = size
		}
		if size < number {
			low = middle + 1
		} else {
			high = middle
		}
	}
	s, err := f.seals.next(ctx, low)
	if s == nil || s.size() < number {
		return nil, err
	}
	return s, nil
}

// upTo returns the tree before a record, which holds until the next call, and the record's hash.
func (f *finder) upTo(ctx context.Context, number uint64) (*proof.Tree, tlog.Hash, error) {
	if f.seal == nil || number <= f.tree.Size || number > f.seal.size() {
		s, err := f.find(ctx, number)
		switch {
		case err != nil:
			return nil, tlog.Hash{}, err
		case s == nil:
			return nil, tlog.Hash{}, api.Errorf(api.NotFound, "record %d is not signed", number)
		case s.After >= number:
			return nil, tlog.Hash{}, fmt.Errorf("%s is damaged: the hash of record %d is lost", Stream, number)
		}
		f.seal, f.tree = s, s.before()
	}
	return f.seal.grow(f.tree, number-1), f.seal.leaf(number), nil
}
