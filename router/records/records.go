// Package records answers queries on the journal, a page at a time.
package records

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	// A page that has enoughBytes ends with the journal's fetch, and any at pageBytes.
	enoughBytes, pageBytes = 512 << 10, 2 << 20

	pageTime = 500 * time.Millisecond
	maxWait  = 25 * time.Second
	// A record is stored a little after it was received, by another clock.
	clockSlack, storeSlack = time.Minute, time.Hour
)

// Reader answers [api.ReadRecords].
type Reader struct {
	Journal *journal.Journal
	js      jetstream.JetStream
}

// Read returns one page of the answer to a query.
func (r *Reader) Read(ctx context.Context, _ api.Caller, q api.Query) (api.Page, error) {
	m, err := compile(q.Filter)
	if err != nil {
		return api.Page{}, err
	}
	if q.WaitMs > 0 {
		wait, cancel := context.WithTimeout(ctx, min(time.Duration(q.WaitMs)*time.Millisecond, maxWait))
		_, _ = r.Journal.Wait(wait, q.From) // an empty page says that nothing came
		cancel()
	}
	s := &scan{journal: r.Journal, matcher: m, limit: cmp.Or(max(q.Limit, 0), math.MaxInt), deadline: time.Now().Add(pageTime)}
	whole, err := r.period(ctx, q.Filter)
	if err != nil {
		return api.Page{}, err
	}
	s.page.Last = r.Journal.Tip().Record - 1
	from, to := max(q.From, whole.from.Record), min(cmp.Or(q.To, math.MaxUint64), whole.end.Record-1)
	if s.spans = []span{whole}; len(q.Sessions) > 0 && to > from && to-from > segmentRecords {
		s.spans = r.spans(ctx, q.Sessions, whole)
	}
	if q.Backward {
		err = s.backward(ctx, from, to)
	} else {
		err = s.forward(ctx, from, to)
	}
	if s.page.More && !q.Backward && q.Limit == 0 && len(q.Sessions) == 0 { // a reader of the whole range
		r.Journal.Expect(s.at.Message, whole.reach(s.at, to))
	}
	return s.page, err
}

// period returns the stretch of the journal in which a filter's times can match.
func (r *Reader) period(ctx context.Context, f api.Filter) (whole span, err error) {
	if whole.end, err = r.Journal.Refresh(ctx); err != nil {
		return whole, err
	}
	if whole.from, err = r.Journal.SeekTime(ctx, f.Since.Add(-clockSlack)); err == nil && !f.Until.IsZero() {
		whole.end, err = r.Journal.SeekTime(ctx, f.Until.Add(storeSlack))
	}
	return whole, err
}

// reach returns the message before which a read from a position up to a record
// ends, so that no more messages are fetched than records are wanted.
func (s span) reach(from journal.Position, record uint64) uint64 {
	return min(s.end.Message, from.Message+record+1-from.Record)
}

// scan fills one page.
type scan struct {
	journal  *journal.Journal
	matcher  *matcher
	limit    int
	deadline time.Time
	spans    []span
	page     api.Page
	bytes    int
	at       journal.Position // where the next page will begin to read
}

func (s *scan) fits(record []byte) bool {
	return len(s.page.Records) == 0 || len(s.page.Records) < s.limit && s.bytes+len(record) < min(pageBytes, s.journal.MaxRecord()*3/4)
}

func (s *scan) add(number uint64, record []byte) {
	s.page.Records = append(s.page.Records, schema.Numbered(record, number))
	s.bytes += len(record)
}

// batches yields those that may hold a match among the numbers from and to.
func (s *scan) batches(ctx context.Context, from, to uint64) iter.Seq2[journal.Batch, error] {
	return func(yield func(journal.Batch, error) bool) {
		for _, span := range s.spans {
			if span.end.Record <= from || span.from.Record > to {
				continue
			}
			at := span.from
			if at.Record < from && span.end.Message-at.Message > 1 {
				var err error
				if at, err = s.journal.Seek(ctx, from); err != nil {
					yield(journal.Batch{}, err)
					return
				}
			}
			for at.Record <= to && at.Message < span.end.Message {
				for batch, err := range s.journal.Read(ctx, at, span.reach(at, to)) {
					if !yield(batch, err) || err != nil || batch.End.Record > to {
						return
					}
					at = batch.End
				}
			}
		}
	}
}

// each calls found for the matches among the numbers from and to, until it or
// the time says stop or there is a hole. It returns the next number to look at.
func (s *scan) each(ctx context.Context, from, to uint64, timed bool, found func(number uint64, record []byte) bool) (uint64, *api.Hole, error) {
	if from > to {
		return from, nil, nil
	}
	defer func() { s.journal.Remember(s.at) }()
	for batch, err := range s.batches(ctx, from, to) {
		if err != nil {
			return from, nil, err
		}
		s.at = batch.Position
		if batch.Damaged && batch.End.Record > from {
			return batch.End.Record, &api.Hole{From: max(from, batch.Record), To: batch.End.Record - 1}, nil
		}
		for number, record := range batch.Records() {
			if number < from || number > to {
				continue
			}
			matches, err := s.matcher.match(record)
			if err != nil {
				return from, nil, fmt.Errorf("record %d: %w", number, err)
			}
			if matches && !found(number, record) {
				return number, nil, nil
			}
		}
		if timed && batch.End.Record > from && (batch.EndsFetch && s.bytes >= enoughBytes || time.Now().After(s.deadline)) {
			s.at = batch.End
			return min(batch.End.Record, to+1), nil, nil
		}
	}
	return to + 1, nil, nil
}

func (s *scan) forward(ctx context.Context, from, to uint64) (err error) {
	s.page.Next, s.page.Hole, err = s.each(ctx, from, to, true, func(number uint64, record []byte) bool {
		fits := s.fits(record)
		if fits {
			s.add(number, record)
		}
		return fits
	})
	s.page.More = s.page.Next <= to
	return err
}

// backward reads forward through one window after another, newest window first.
func (s *scan) backward(ctx context.Context, from, to uint64) error {
	type match struct {
		number uint64
		record []byte
	}
	for size := uint64(128); to >= from && s.page.Hole == nil && len(s.page.Records) < s.limit && time.Now().Before(s.deadline); size = min(2*size, 8192) {
		low := max(from, to+1-min(size, to))
		var matches []match
		held := 0
		for next := low; next <= to; {
			var hole *api.Hole
			var err error
			next, hole, err = s.each(ctx, next, to, false, func(number uint64, record []byte) bool {
				matches, held = append(matches, match{number, slices.Clone(record)}), held+len(record)
				for ; held > pageBytes && len(matches) > 1; matches = matches[1:] { // the oldest wait for a later page
					low, held, matches[0] = matches[0].number+1, held-len(matches[0].record), match{}
				}
				return true
			})
			if err != nil {
				return err
			}
			if hole != nil { // the page ends at the newest hole
				s.page.Hole, matches, held, low = hole, nil, 0, hole.From
			}
		}
		if s.page.Hole != nil && low != s.page.Hole.From {
			s.page.Hole = nil
		}
		for _, m := range slices.Backward(matches) {
			if !s.fits(m.record) {
				s.page.Next, s.page.More, s.page.Hole = m.number, true, nil
				return nil
			}
			s.add(m.number, m.record)
		}
		to = low - 1
	}
	s.page.Next, s.page.More = to, to >= from
	return nil
}
