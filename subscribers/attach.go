package subscribers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

const (
	pullBatch  = 1024
	pullExpiry = 5 * time.Second
	// pullGrace is how much later than its expiry a pull may end before its
	// consumer counts as gone.
	pullGrace     = 5 * time.Second
	checkInterval = time.Minute
)

// attach registers, and handles records until something interrupts them. It
// always returns an error, and leaves nothing running.
func (w *watcher) attach(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	// Records that were on the wire are lost with the connection, and what
	// follows them must wait until the router has sent them again.
	lost := w.conn.StatusChanged(nats.RECONNECTING, nats.CLOSED)
	defer w.conn.RemoveStatusListener(lost)
	group.Go(func() error {
		select {
		case <-lost:
			return errors.New("the connection was lost")
		case <-ctx.Done():
			return ctx.Err()
		}
	})

	work := newLanes(ctx, w, group)
	group.Go(func() error {
		attachment, err := api.RegisterObserver.Call(ctx, w.router, api.Registration{Name: w.Name, Interest: w.interest, Since: w.Since})
		if err == nil {
			// Said once, or instances that differ would take each other back for ever.
			w.Since = time.Time{}
			err = w.check(ctx)
		}
		if err != nil {
			return err
		}
		for _, source := range attachment.Sources {
			subject := fmt.Sprintf("%s.CONSUMER.MSG.NEXT.%s.%s", cmp.Or(strings.TrimSuffix(attachment.Prefix, "."), "$JS.API"), source.Stream, source.Consumer)
			group.Go(func() error { return w.pull(ctx, subject, work) })
		}
		w.setReady(w.Name, true)
		return w.keepAlive(ctx, work, time.Duration(attachment.AckWaitMs)*time.Millisecond)
	})
	err := group.Wait()
	work.handBack()
	w.flush()
	return err
}

// keepAlive stops the server from sending again what is merely waiting here.
func (w *watcher) keepAlive(ctx context.Context, work *lanes, ackWait time.Duration) error {
	for checked := time.Now(); bus.Pause(ctx, ackWait/3); {
		work.tellAll(inProgress)
		if time.Since(checked) < checkInterval {
			continue
		}
		if err := w.check(ctx); err != nil {
			return err
		}
		checked = time.Now()
	}
	return ctx.Err()
}

func (w *watcher) check(ctx context.Context) error {
	missed, err := api.CheckObserver.Call(ctx, w.router, api.ObserverRef{Name: w.Name})
	if missed != nil {
		w.log.Error("an observer fell behind the feed; \"hookweir observers retry\" sends it the records from the journal",
			"observer", w.Name, "first", missed.Record, "last", missed.Through)
		if w.Missed != nil {
			w.Missed(missed.Record, missed.Through)
		}
	}
	return err
}

// pull feeds the lanes from one consumer. It makes its own pull requests
// because the client library's prefetch hides records from keepAlive.
func (w *watcher) pull(ctx context.Context, subject string, work *lanes) error {
	inbox, err := w.conn.SubscribeSync(w.conn.NewInbox())
	if err != nil {
		return err
	}
	defer w.withdraw(inbox, work)
	if err := inbox.SetPendingLimits(-1, -1); err != nil { // the request is the limit
		return err
	}
	limit := int(w.conn.MaxPayload()) + minWeight // the largest record, with its subjects
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, pullBatch, limit, pullExpiry)
	for work.awaitRoom() {
		if err := w.conn.PublishRequest(subject, inbox.Subject, request); err != nil {
			return err
		}
		if err := receive(ctx, inbox, limit, work); err != nil {
			return fmt.Errorf("pulling from %s: %w", subject, err)
		}
	}
	return ctx.Err()
}

// withdraw ends a pull, and takes in the records that were on their way, so that
// they are handed back. Other instances would otherwise wait an ackWait for them.
func (w *watcher) withdraw(inbox *nats.Subscription, work *lanes) {
	defer inbox.Unsubscribe() //nolint:errcheck // fails only if it is closed already
	if !w.conn.IsConnected() || inbox.Drain() != nil {
		return
	}
	for msg, err := inbox.NextMsg(flushTimeout); err == nil; msg, err = inbox.NextMsg(flushTimeout) {
		if msg.Reply != "" {
			work.add(msg)
		}
	}
}

// receive reads the answer to one pull request, which ends with a status
// unless it uses up its bytes exactly.
func receive(ctx context.Context, inbox *nats.Subscription, bytes int, work *lanes) error {
	ctx, cancel := context.WithTimeout(ctx, pullExpiry+pullGrace)
	defer cancel()
	for bytes != 0 {
		msg, err := inbox.NextMsgWithContext(ctx)
		if err != nil {
			return err
		}
		if msg.Reply != "" {
			bytes -= msg.Size()
			work.add(msg)
			continue
		}
		switch status := msg.Header.Get("Description"); status {
		case "Batch Completed", "Request Timeout", "Message Size Exceeds MaxBytes":
			return nil
		default:
			return fmt.Errorf("the server said %q", status)
		}
	}
	return nil
}
