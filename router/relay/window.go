package relay

import (
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
)

// Only a window's last message asks for an acknowledgement. Each message names
// the sequence it follows, so the last is stored only if all were.
const (
	windowMessages = 1024
	windowBytes    = 2 << 20
)

// window publishes messages without waiting for each.
type window struct {
	js           jetstream.JetStream
	last         *nats.Msg // held back, in case it is the one to be acknowledged; then used again
	count, bytes int
}

func newWindow(js jetstream.JetStream) *window {
	w := &window{js: js, last: schema.NewMessage("", nil)}
	w.last.Header.Set(jetstream.ExpectedLastSeqHeader, "")
	return w
}

// add feeds a record. One that cannot be read leaves a notice in its place, so
// that numbers and sequences stay equal.
func (w *window) add(ctx context.Context, number uint64, record []byte) error {
	if w.count > 0 {
		if err := w.js.Conn().PublishMsg(w.last); err != nil {
			return err
		}
	}
	agent, event, ok := schema.PeekRecord(record)
	if !ok {
		lost := schema.NewNotice(schema.RecordLost{})
		lost.ID = "lost-" + strconv.FormatUint(number, 10)
		ruling := schema.Ruling{Outcome: schema.Faultf(schema.CodeAuditUnavailable, "the journal is damaged here").Outcome()}
		agent, event, record = lost.Agent, lost.Name, schema.NewRecord(lost, ruling, lost.Time).Encode()
	}
	w.last.Subject, w.last.Data = schema.FeedSubject(agent, event), schema.AppendNumbered(w.last.Data[:0], record, number)
	w.last.Header[jetstream.ExpectedLastSeqHeader][0] = strconv.FormatUint(number-1, 10)
	if w.count, w.bytes = w.count+1, w.bytes+len(record); w.count < windowMessages && w.bytes < windowBytes {
		return nil
	}
	return w.flush(ctx)
}

func (w *window) flush(ctx context.Context) error {
	if w.count == 0 {
		return nil
	}
	w.count, w.bytes = 0, 0
	if _, err := w.js.PublishMsg(ctx, w.last); err != nil {
		return fmt.Errorf("writing the feed: %w", err)
	}
	return nil
}
