package journal

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/hookweir/hookweir/schema"
)

const (
	// PageMessages is the most that a read asks for at once, since a direct get has no flow control.
	PageMessages = 1024
	pageBytes    = 1 << 20
	fetchTimeout = 5 * time.Second
)

// message is a stored message that has not been numbered yet.
type message struct {
	label
	sequence uint64
	time     time.Time
	body     []byte
	endsPage bool
}

func newMessage(sequence uint64, stored time.Time, header nats.Header, body []byte) (message, error) {
	l, err := readLabel(sequence, header)
	return message{label: l, sequence: sequence, time: stored, body: body}, err
}

// pager returns consecutive messages, the first being the next that exists.
type pager func(ctx context.Context, from, count uint64) ([]message, error)

// messages yields those from one sequence up to another that still exist.
func (fetch pager) messages(ctx context.Context, from, end uint64) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		for from < end {
			page, err := fetch(ctx, from, min(end-from, PageMessages))
			if err != nil {
				yield(message{}, fmt.Errorf("reading the journal: %w", err))
				return
			}
			if len(page) == 0 {
				return
			}
			page[len(page)-1].endsPage = true
			for _, msg := range page {
				if msg.sequence >= end || !yield(msg, nil) {
					return
				}
				from = msg.sequence + 1
			}
		}
	}
}

// page is the pager of the store. Any replica may serve it, but only the leader
// is believed that a message is missing.
func (j *Journal) page(ctx context.Context, from, count uint64) ([]message, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	stored, err := jetstreamext.GetBatch(ctx, j.reads, schema.JournalStream, int(count), jetstreamext.GetBatchSeq(from), jetstreamext.GetBatchMaxBytes(pageBytes))
	if err != nil {
		return nil, err
	}
	var page []message
	for raw, err := range stored {
		if err != nil || raw.Sequence != from+uint64(len(page)) {
			break
		}
		msg, err := newMessage(raw.Sequence, raw.Time, raw.Header, raw.Data)
		if err != nil {
			return nil, err
		}
		if page = append(page, msg); uint64(len(page)) == count {
			break
		}
	}
	if len(page) > 0 {
		return page, nil
	}
	return j.fromLeader(ctx, leaderQuery{Sequence: from})
}

type leaderQuery struct {
	Sequence uint64    `json:"seq,omitzero"`
	Time     time.Time `json:"start_time,omitzero"`
	Subject  string    `json:"next_by_subj"`
}

// fromLeader returns the first message at or after a sequence or a time, if
// there is one. The client library would ask any replica.
func (j *Journal) fromLeader(ctx context.Context, query leaderQuery) ([]message, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	query.Subject = subject
	request, err := schema.ToJSON(query)
	if err != nil {
		return nil, err
	}
	reply, err := j.js.Conn().RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+schema.JournalStream, []byte(request))
	if err != nil {
		return nil, err
	}
	var answer struct {
		Error   *jetstream.APIError `json:"error"`
		Message struct {
			Sequence uint64    `json:"seq"`
			Time     time.Time `json:"time"`
			Header   []byte    `json:"hdrs"`
			Data     []byte    `json:"data"`
		} `json:"message"`
	}
	switch err := schema.JSON(reply.Data).Decode(&answer); {
	case err != nil:
		return nil, err
	case answer.Error != nil && errors.Is(answer.Error, jetstream.ErrMsgNotFound):
		return nil, nil
	case answer.Error != nil:
		return nil, answer.Error
	}
	header, _ := nats.DecodeHeadersMsg(answer.Message.Header) // without headers it is not ours, and reads as damaged
	msg, err := newMessage(answer.Message.Sequence, answer.Message.Time, header, answer.Message.Data)
	return []message{msg}, err
}
