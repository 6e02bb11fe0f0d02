// Package webhook is the built-in hook and observer that posts CloudEvents to
// an HTTP endpoint, signed as Standard Webhooks describes.
package webhook

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers"
)

// Hook returns a hook that posts each event to url and reads the reply as its
// verdict. With an empty secret, requests are not signed.
func Hook(url, secret string) (schema.Handler, error) {
	to, err := newEndpoint(url, secret)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, e *schema.Event) (schema.Verdict, error) {
		sent := *e
		if deadline, ok := ctx.Deadline(); ok {
			sent.Timeout = max(time.Until(deadline), time.Millisecond)
		}
		// Senders choose event ids, and a retried event is judged afresh.
		reply, err := to.post(ctx, "msg_"+schema.NewID(), sent.Encode(), schema.MaxVerdictSize+1)
		switch {
		case err != nil:
			return schema.Verdict{}, err
		case reply.status == http.StatusAccepted:
			return schema.Verdict{}, schema.Faultf(schema.CodeHookFailed, "%s, which is not a decision", reply)
		case !reply.succeeded():
			return schema.Verdict{}, schema.Faultf(schema.CodeHookFailed, "%s", reply)
		case reply.cut != nil:
			return schema.Verdict{}, reply.cut
		case len(reply.body) == 0:
			return schema.Verdict{}, schema.Faultf(schema.CodeInvalidVerdict, "%s with no body; send {} for no objection", reply)
		}
		return schema.ParseVerdict(reply.body)
	}, nil
}

const (
	// deliveryTimeout holds when the caller sets no earlier deadline.
	deliveryTimeout = 30 * time.Second
	// throttled is the least wait after a 429 that names none.
	throttled = 5 * time.Second
	// drained is how much of an observer's reply is read to keep its connection.
	drained = 64 << 10
)

// Observer returns an observer that posts each record to url. With an empty
// secret, requests are not signed.
func Observer(url, secret string) (schema.Observer, error) {
	to, err := newEndpoint(url, secret)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, r *schema.Record) error {
		ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
		defer cancel()
		reply, err := to.post(ctx, messageID(r), r.Encode(), drained)
		if err != nil || reply.succeeded() {
			return err
		}
		err = schema.Faultf(schema.CodeHookFailed, "%s", reply)
		switch reply.status {
		case http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
			return subscribers.Permanent(err)
		}
		if wait := retryAfter(reply.header); wait > 0 {
			return subscribers.RetryAfter(err, wait)
		} else if reply.status == http.StatusTooManyRequests {
			return subscribers.RetryAfter(err, throttled)
		}
		return err
	}, nil
}

// messageID names a record on every delivery. The sequence alone would repeat
// between two journals, and the event's id between an agent's retries.
func messageID(r *schema.Record) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %q %q", r.Sequence, r.Received.UnixNano(), r.Source, r.ID))
	return fmt.Sprintf("msg_%x", sum[:16])
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}
