package subscribers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	// maxBacklog bounds the bytes of the events that a service has taken and
	// not yet answered.
	maxBacklog = 256 << 20
	// minWeight is what the smallest message counts for, so that a bound on
	// bytes is also one on goroutines.
	minWeight = 8 << 10
	// flushTimeout bounds the wait for the server to confirm what was sent.
	flushTimeout = 2 * time.Second
)

// errTooLate gets no reply: one could beat the router's own deadline by a
// rounded millisecond, and turn a timeout into a failure.
var errTooLate = errors.New("the deadline has passed")

func weightOf(msg *nats.Msg) int64 { return max(int64(len(msg.Data)), minWeight) }

// Serve answers for the hook service that a config names with "service: name",
// until ctx ends. It then answers the events that it has taken, and returns nil.
// Instances of one name share its events.
//
// Each handler's context ends at its hook's deadline. An error, a panic and an
// event for which there is no handler all count as the hook's failure.
func (c *Client) Serve(ctx context.Context, name string, hooks ...schema.Hook) error {
	if err := checkName("the service's", name); err != nil {
		return err
	}
	handlers, err := handlersOf(hooks)
	if err != nil {
		return fmt.Errorf("service %s: %w", name, err)
	}
	s := &service{
		Client: c, name: name, handlers: handlers, base: context.WithoutCancel(ctx),
		backlog: semaphore.NewWeighted(maxBacklog), slots: semaphore.NewWeighted(int64(c.concurrency)),
	}
	if err := s.run(ctx); err != nil {
		return fmt.Errorf("service %s: %w", name, err)
	}
	return nil
}

func handlersOf(hooks []schema.Hook) (map[schema.Name]schema.Handler, error) {
	if len(hooks) == 0 {
		return nil, errors.New("it has no hooks")
	}
	handlers := map[schema.Name]schema.Handler{}
	for _, hook := range hooks {
		switch spec := hook.Event.Spec(); {
		case spec == nil || spec.Notice:
			return nil, fmt.Errorf("%q is not an event that hooks judge", hook.Event)
		case hook.Handle == nil:
			return nil, fmt.Errorf("the hook for %s has no handler", hook.Event)
		case handlers[hook.Event] != nil:
			return nil, fmt.Errorf("it has two hooks for %s; give each a service of its own", hook.Event)
		}
		handlers[hook.Event] = hook.Handle
	}
	return handlers, nil
}

type service struct {
	*Client
	name     string
	handlers map[schema.Name]schema.Handler
	base     context.Context // outlives the order to stop
	backlog  *semaphore.Weighted
	slots    *semaphore.Weighted
	working  sync.WaitGroup
}

func (s *service) run(ctx context.Context) error {
	subject := schema.ServiceSubject(s.name)
	sub, err := s.conn.QueueSubscribe(subject, s.name, s.take)
	if err != nil {
		return err
	}
	closed := make(chan struct{})
	sub.SetClosedHandler(func(string) { close(closed) })
	defer func() {
		s.setReady(s.name, false)
		if !s.conn.IsConnected() || sub.Drain() != nil {
			_ = sub.Unsubscribe() // fails only if it is closed already
		}
		<-closed
		s.working.Wait()
		s.flush()
	}()

	for s.conn.FlushTimeout(flushTimeout) != nil && ctx.Err() == nil && !s.conn.IsClosed() {
		s.log.Warn("waiting for the router", "service", s.name)
	}
	// The server refuses a subscription only by a notice ahead of the flush's answer.
	if err := s.conn.LastError(); errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), strconv.Quote(subject)) {
		return fmt.Errorf("key %s may not answer for it: a service's key has the role service and the service's name", s.conn.Key)
	}
	s.setReady(s.name, true)
	select {
	case <-ctx.Done():
		return nil
	case <-closed:
		return nats.ErrConnectionClosed
	}
}

// take never blocks: an event's time runs from its arrival, which would be
// unknown if it had waited in the subscription.
func (s *service) take(msg *nats.Msg) {
	// The server does not hold a reply subject to its sender's permissions.
	if !strings.HasPrefix(msg.Reply, schema.InboxPrefix) {
		return
	}
	arrived := time.Now()
	if !s.backlog.TryAcquire(weightOf(msg)) {
		s.fail(msg, errors.New("the service is overloaded"))
		return
	}
	s.working.Go(func() {
		defer s.backlog.Release(weightOf(msg))
		answer, err := s.answer(msg, arrived)
		if err == nil {
			err = msg.Respond([]byte(answer))
		}
		if errors.Is(err, errTooLate) {
			s.log.Warn("a hook ran out of time", "service", s.name)
		} else if err != nil {
			s.fail(msg, err)
		}
	})
}

func (s *service) answer(msg *nats.Msg, arrived time.Time) (schema.JSON, error) {
	e, err := schema.ReadEvent(msg.Header, msg.Data)
	if err != nil {
		return "", err
	}
	if e.Name == api.Probe {
		return schema.ToJSON(api.ProbeReply{Events: slices.Sorted(maps.Keys(s.handlers))})
	}
	handle := s.handlers[e.Name]
	if handle == nil && schema.AnyCustom.Covers(e.Name) {
		handle = s.handlers[schema.AnyCustom]
	}
	if handle == nil {
		return "", fmt.Errorf("service %s has no handler for %s", s.name, e.Name)
	}

	ctx, cancel := context.WithDeadline(s.base, arrived.Add(cmp.Or(e.Timeout, schema.DefaultHookTimeout)))
	defer cancel()
	if s.slots.Acquire(ctx, 1) != nil {
		return "", errTooLate
	}
	defer s.slots.Release(1)
	verdict, err := handle.Call(ctx, e)
	switch {
	case err == nil:
		return schema.ToJSON(verdict)
	case ctx.Err() != nil:
		return "", errTooLate
	default:
		return "", err
	}
}

// fail reports a failure. The error's text may quote the event, so it goes to
// the router, which masks it, and not to the log.
func (s *service) fail(msg *nats.Msg, err error) {
	fault := schema.FaultOf(err)
	s.log.Warn("a hook failed; its record says why", "service", s.name, "code", fault.Code)
	reason := cmp.Or(strings.TrimSpace(fmt.Sprintf("%.2000s", fault.Reason)), "no reason given")
	reply := &nats.Msg{Header: nats.Header{}}
	reply.Header.Set(schema.ErrorHeader, reason)
	reply.Header.Set(schema.ErrorHeader+"-Code", string(fault.Code))
	_ = msg.RespondMsg(reply) // without a reply the router denies all the same
}
