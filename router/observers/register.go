package observers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	ackWait       = 30 * time.Second
	maxAckPending = 16384
	maxSubjects   = 64
)

// register makes an observer if it is new, and readies its consumers.
func (r *Registry) register(ctx context.Context, caller api.Caller, reg api.Registration) (api.Attachment, error) {
	if err := mayRun(caller, reg.Name); err != nil {
		return api.Attachment{}, err
	}
	if err := reg.Validate(); err != nil {
		return api.Attachment{}, api.Errorf(api.Invalid, "%v", err)
	}
	p, err := r.enter(ctx, reg)
	if err != nil {
		return api.Attachment{}, err
	}
	err = errors.Join(
		r.prepare(ctx, schema.FeedStream, reg.Name, subjectsOf(reg.Interest), p.Position+1),
		r.prepare(ctx, ReplayStream, reg.Name, []string{replaySubject(reg.Name)}, 0),
	)
	attachment := api.Attachment{
		Sources:   []api.Source{{Stream: schema.FeedStream, Consumer: reg.Name}, {Stream: ReplayStream, Consumer: reg.Name}},
		AckWaitMs: int(ackWait.Milliseconds()),
	}
	if r.opts.Prefix != nil {
		attachment.Prefix = r.opts.Prefix(caller)
	}
	return attachment, err
}

// enter stores a registration. The place is saved before a consumer is made
// from it, so a crash in between loses nothing.
func (r *Registry) enter(ctx context.Context, reg api.Registration) (*place, error) {
	r.placing.Lock()
	defer r.placing.Unlock()
	p, err := r.survey(ctx, reg.Name)
	switch {
	case unknown(err):
		p = &place{name: reg.Name}
		p.Position, err = r.lastBefore(ctx, cmp.Or(reg.Since, time.Now().Add(-api.DefaultLookback)))
	case err != nil || sameInterest(p.Interest, reg.Interest):
		return p, err
	case !reg.Since.IsZero():
		err = r.rewind(ctx, p, reg.Since)
	}
	if err != nil {
		return nil, err
	}
	p.Interest = reg.Interest
	return p, r.save(ctx, p)
}

func sameInterest(a, b api.Interest) bool {
	return slices.Equal(a.Events, b.Events) && slices.Equal(a.Agents, b.Agents) && slices.Equal(a.Tools, b.Tools) && a.Note == b.Note
}

// rewind takes an observer back to records that its old interest passed over.
func (r *Registry) rewind(ctx context.Context, p *place, since time.Time) error {
	position, err := r.lastBefore(ctx, since)
	p.Position = min(p.Position, position)
	if err != nil || p.consumer == nil {
		return err
	}
	return r.js.DeleteConsumer(ctx, schema.FeedStream, p.name)
}

// lastBefore returns the number of the last record before a time. It asks the
// journal, since the feed may be in the middle of being rebuilt.
func (r *Registry) lastBefore(ctx context.Context, t time.Time) (uint64, error) {
	for query := (api.Query{Filter: api.Filter{Since: t}, Limit: 1}); ; {
		page, err := r.read(ctx, query)
		if err != nil || len(page.Records) == 0 && !page.More {
			return page.Last, err
		}
		if len(page.Records) > 0 {
			first, err := schema.ParseRecord([]byte(page.Records[0]))
			if err != nil {
				return 0, err
			}
			return first.Sequence - 1, nil
		}
		query.From = page.Next
	}
}

// prepare makes a consumer that starts at first, or else updates the one that
// there is and leaves its position alone.
func (r *Registry) prepare(ctx context.Context, stream, name string, subjects []string, first uint64) error {
	info, err := r.consumer(ctx, stream, name)
	if err != nil {
		return err
	}
	config := jetstream.ConsumerConfig{Durable: name, AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: maxAckPending}
	if info != nil {
		config = info.Config
	} else if first > 0 {
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, first
	}
	config.FilterSubject, config.FilterSubjects = "", subjects
	if info != nil && info.NumAckPending > 0 && info.NumWaiting == 0 {
		if err := r.recall(ctx, stream, config); err != nil {
			return err
		}
	}
	config.AckWait = ackWait
	_, err = r.js.CreateOrUpdateConsumer(ctx, stream, config)
	return err
}

// recall puts the records that a former instance left unacknowledged at the
// head of the line, in order. Otherwise they would come an ackWait later, behind
// the rest of their sessions. JetStream has no request for this, and a reset
// would also repeat what was acknowledged; but 100 ms after a change of AckWait
// the server queues whatever is overdue.
func (r *Registry) recall(ctx context.Context, stream string, config jetstream.ConsumerConfig) error {
	config.AckWait = 50 * time.Millisecond
	if _, err := r.js.UpdateConsumer(ctx, stream, config); err != nil {
		return err
	}
	select {
	case <-time.After(400 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// subjectsOf returns feed subjects that cover an interest and do not overlap.
// The observer itself applies what subjects cannot say.
func subjectsOf(interest api.Interest) []string {
	agents := slices.Clone(interest.Agents)
	if len(agents) == 0 || slices.ContainsFunc(agents, func(glob string) bool { return !schema.ValidToken(glob) }) {
		agents = []string{"*"}
	}
	var events []schema.Name
	for _, event := range interest.Events {
		if schema.AnyCustom.Covers(event) && slices.Contains(interest.Events, schema.AnyCustom) {
			event = "custom.>"
		}
		events = append(events, event)
	}
	if len(events) == 0 {
		events = []schema.Name{">"}
	}
	if len(agents)*len(events) > maxSubjects {
		agents = []string{"*"}
	}
	var subjects []string
	for _, agent := range agents {
		for _, event := range events {
			subjects = append(subjects, schema.FeedSubject(agent, event))
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}
