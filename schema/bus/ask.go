package bus

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

// Ask sends a request and returns the reply. If the key may not publish on the
// subject, it fails at once with [nats.ErrPermissionViolation], where a plain
// request would wait for its deadline.
func (c *Conn) Ask(ctx context.Context, msg *nats.Msg) (*nats.Msg, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c.pending.add(msg.Subject, &cancel)
	defer c.pending.remove(&cancel)

	reply, err := c.RequestMsgWithContext(ctx, msg)
	if err != nil && errors.Is(context.Cause(ctx), nats.ErrPermissionViolation) {
		return nil, context.Cause(ctx)
	}
	return reply, err
}

// pending holds the subjects of the requests in flight. NATS reports a refused
// publish to the connection as a whole, and names only the subject.
type pending struct {
	mu       sync.Mutex
	subjects map[*context.CancelCauseFunc]string
}

func (p *pending) add(subject string, cancel *context.CancelCauseFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.subjects == nil {
		p.subjects = map[*context.CancelCauseFunc]string{}
	}
	p.subjects[cancel] = subject
}

func (p *pending) remove(cancel *context.CancelCauseFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.subjects, cancel)
}

// watch is the option that puts refuse ahead of the connection's error handler.
func (p *pending) watch(options *nats.Options) error {
	next := options.AsyncErrorCB
	options.AsyncErrorCB = func(nc *nats.Conn, sub *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			p.refuse(err)
		}
		if next != nil {
			next(nc, sub, err)
		}
	}
	return nil
}

func (p *pending) refuse(violation error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for cancel, subject := range p.subjects {
		if strings.Contains(violation.Error(), "Publish to "+strconv.Quote(subject)) {
			(*cancel)(violation)
		}
	}
}
