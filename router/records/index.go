package records

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
)

// The index says which journal messages hold a session. It only ever saves
// work: what it does not cover, because it lags or was damaged, is scanned.
const (
	indexStream  = "HOOKS_SESSIONS"
	indexSubject = "hooks.sessions"
	// What is not yet in a segment is at most this much.
	segmentRecords, segmentBytes = 4096, 8 << 20
	indexEvery                   = 250 * time.Millisecond
	// anySession marks a damaged batch, which may have held any.
	anySession = 0
)

// extent is the stretch of the journal that a segment covers.
type extent struct {
	From, Last, End journal.Position
	LastStored      int64 // with Last, it tells whether the journal is still the same
}

// segment is one message of the index: an extent, then sorted postings.
type segment struct {
	extent
	postings []byte
}

// A posting is a session's hash, then how many messages and records past the
// segment's start its batch begins.
const postingSize = 8

func hashOf(session schema.JSON) uint32 {
	return max(crc32.ChecksumIEEE([]byte(session)), anySession+1)
}

// find appends the positions of the batches that may hold a session.
func (s segment) find(found []journal.Position, hash uint32) []journal.Position {
	posting := func(i int) uint64 { return binary.BigEndian.Uint64(s.postings[i*postingSize:]) }
	count := len(s.postings) / postingSize
	for i := sort.Search(count, func(i int) bool { return posting(i)>>32 >= uint64(hash) }); i < count && posting(i)>>32 == uint64(hash); i++ {
		found = append(found, journal.Position{Message: s.From.Message + posting(i)>>16&math.MaxUint16, Record: s.From.Record + posting(i)&math.MaxUint16})
	}
	return found
}

func decodeSegment(body []byte) (s segment, ok bool) {
	n, err := binary.Decode(body, binary.BigEndian, &s.extent)
	s.postings = body[n:]
	return s, err == nil
}

// Open returns a reader of the journal. [Reader.Index] makes it quick to find a session.
func Open(ctx context.Context, s *store.Store, j *journal.Journal) (*Reader, error) {
	_, err := s.Derived(ctx, jetstream.StreamConfig{Name: indexStream, Subjects: []string{indexSubject}, AllowDirect: true})
	return &Reader{Journal: j, js: s.JS}, err
}

// Index keeps the index up with the journal, until ctx ends or something fails.
func (r *Reader) Index(ctx context.Context) error {
	at, sequence, err := r.resumeIndex(ctx)
	if err != nil {
		return err
	}
	from, size, postings := at, 0, []uint64(nil)
	for {
		for batch, err := range r.Journal.Follow(ctx, at, r.Journal.Tip().Message) {
			if err != nil {
				return err
			}
			place := (batch.Message-from.Message)<<16 | (batch.Record - from.Record)
			if batch.Damaged {
				postings = append(postings, anySession<<32|place)
			}
			for _, record := range batch.Records() {
				if session := schema.RecordHead(record).Get("sessionid"); session != "" {
					postings = append(postings, uint64(hashOf(session))<<32|place)
				}
			}
			at, size = batch.End, size+len(batch.Body)
			if at.Record-from.Record < segmentRecords && size < segmentBytes && !batch.Damaged {
				continue
			}
			if sequence, err = r.writeSegment(ctx, sequence, extent{From: from, Last: batch.Position, End: at}, postings); err != nil {
				return err
			}
			from, size, postings = at, 0, postings[:0]
		}
		if !bus.Pause(ctx, indexEvery) {
			return nil
		}
	}
}

func (r *Reader) writeSegment(ctx context.Context, after uint64, e extent, postings []uint64) (uint64, error) {
	last, err := r.Journal.ReadAt(ctx, e.Last)
	if err != nil {
		return after, err
	}
	e.LastStored = last.Time.UnixNano()
	slices.Sort(postings)
	body, err := binary.Append(nil, binary.BigEndian, e)
	if err == nil {
		body, err = binary.Append(body, binary.BigEndian, slices.Compact(postings))
	}
	if err == nil {
		_, err = r.js.Publish(ctx, indexSubject, body, jetstream.WithExpectLastSequence(after))
	}
	return after + 1, err
}

// resumeIndex returns where the next segment begins, and the sequence of the last.
func (r *Reader) resumeIndex(ctx context.Context) (journal.Position, uint64, error) {
	start, err := r.Journal.Start(ctx)
	if err != nil {
		return start, 0, err
	}
	index, err := r.js.Stream(ctx, indexStream)
	if err != nil {
		return start, 0, err
	}
	state := index.CachedInfo().State
	if state.Msgs == 0 {
		return start, state.LastSeq, nil
	}
	msg, err := index.GetMsg(ctx, state.LastSeq)
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return start, 0, err
	}
	if err == nil {
		if last, ok := decodeSegment(msg.Data); ok && last.Last.Message >= start.Message && last.End.Message <= r.Journal.Tip().Message {
			if batch, err := r.Journal.ReadAt(ctx, last.Last); err != nil || batch.Time.UnixNano() == last.LastStored {
				return last.End, state.LastSeq, err
			}
		}
	}
	return start, state.LastSeq, index.Purge(ctx)
}

// span is a stretch of the journal to read. End's record may be an upper bound.
type span struct{ from, end journal.Position }

// spans returns, in order, the parts of whole in which the sessions may be.
func (r *Reader) spans(ctx context.Context, sessions []string, whole span) []span {
	var spans []span
	at := whole.from
	for s := range r.segments(ctx) {
		if s.End.Message <= at.Message || s.End.Message > whole.end.Message {
			continue
		}
		if s.From.Message > at.Message {
			spans = append(spans, span{at, s.From})
		}
		found := s.find(nil, anySession)
		for _, session := range sessions {
			found = s.find(found, hashOf(schema.Text(session)))
		}
		slices.SortFunc(found, func(a, b journal.Position) int { return cmp.Compare(a.Message, b.Message) })
		for _, batch := range slices.Compact(found) {
			// Reading over a short gap is cheaper than asking again.
			if last := len(spans) - 1; last >= 0 && spans[last].end.Message+4 >= batch.Message {
				spans[last].end = journal.Position{Message: batch.Message + 1, Record: s.End.Record}
			} else if batch.Message >= at.Message {
				spans = append(spans, span{batch, journal.Position{Message: batch.Message + 1, Record: s.End.Record}})
			}
		}
		at = s.End
	}
	return append(spans, span{at, whole.end})
}

// segments yields as much of the index as can be read.
func (r *Reader) segments(ctx context.Context) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		for next, more := uint64(1), true; more; {
			page, err := jetstreamext.GetBatch(ctx, r.js, indexStream, 256, jetstreamext.GetBatchSeq(next), jetstreamext.GetBatchMaxBytes(4<<20))
			if err != nil {
				return
			}
			more = false
			for msg, err := range page {
				if err != nil {
					return
				}
				if s, ok := decodeSegment(msg.Data); ok && !yield(s) {
					return
				}
				next, more = msg.Sequence+1, true
			}
		}
	}
}
