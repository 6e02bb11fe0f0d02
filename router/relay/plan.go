package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
)

// PlanKey is where a [Plan] waits in the state bucket until it is carried out.
const PlanKey = "relay.plan"

// Plan is all that a feed holds besides the journal's records. A stream cannot
// be cut short, so a damaged feed is made anew from a plan; so is a restored one.
type Plan struct {
	Format    int                        `json:"format"`
	First     uint64                     `json:"first"`
	Consumers []jetstream.ConsumerConfig `json:"consumers"` // each starts at its first unacknowledged record
}

const planFormat = 1

// Plan returns how to make the feed anew, with every durable consumer where it is now.
func (r *Relay) Plan(ctx context.Context) (Plan, error) { return r.plan(ctx, math.MaxUint64) }

func (r *Relay) plan(ctx context.Context, hole uint64) (Plan, error) {
	feed, err := r.store.JS.Stream(ctx, schema.FeedStream)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Format: planFormat, First: min(hole, max(feed.CachedInfo().State.FirstSeq, 1))}
	consumers := feed.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		if config := consumer.Config; config.Durable != "" {
			config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartSequencePolicy, nil
			config.OptStartSeq = min(max(consumer.AckFloor.Stream+1, config.OptStartSeq), hole)
			plan.Consumers = append(plan.Consumers, config)
		}
	}
	return plan, consumers.Err()
}

func (r *Relay) savePlan(ctx context.Context, hole uint64) error {
	plan, err := r.plan(ctx, hole)
	if err != nil {
		return err
	}
	text, err := json.Marshal(plan)
	if err == nil {
		_, err = r.state.Put(ctx, PlanKey, text)
	}
	return err
}

// open returns the feed, first carrying out a plan that waits. The plan is
// deleted last, so a crash at any step only has it carried out again.
func (r *Relay) open(ctx context.Context) (jetstream.Stream, error) {
	saved, err := r.state.Get(ctx, PlanKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		due, err := r.journal.SeekTime(ctx, time.Now().Add(-r.retention))
		if err != nil {
			return nil, err
		}
		return r.create(ctx, due.Record)
	} else if err != nil {
		return nil, err
	}
	var plan Plan
	if err := json.Unmarshal(saved.Value(), &plan); err != nil || plan.Format != planFormat {
		return nil, fmt.Errorf("the plan for the feed is not of format %d: upgrade hookweir", planFormat)
	}
	start, err := r.journal.Start(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.store.JS.DeleteStream(ctx, schema.FeedStream); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, err
	}
	feed, err := r.create(ctx, max(plan.First, start.Record))
	if err != nil {
		return nil, err
	}
	for _, config := range plan.Consumers {
		// An observer may have registered afresh in the meantime.
		if err := feed.DeleteConsumer(ctx, config.Durable); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return nil, err
		}
		if err := createConsumer(ctx, feed, config); err != nil {
			return nil, fmt.Errorf("restoring consumer %s: %w", config.Durable, err)
		}
	}
	return feed, r.state.Delete(ctx, PlanKey)
}

func createConsumer(ctx context.Context, feed jetstream.Stream, config jetstream.ConsumerConfig) (err error) {
	if config.DeliverSubject != "" {
		_, err = feed.CreatePushConsumer(ctx, config)
	} else {
		_, err = feed.CreateConsumer(ctx, config)
	}
	return err
}

func (r *Relay) create(ctx context.Context, first uint64) (jetstream.Stream, error) {
	return r.store.Derived(ctx, jetstream.StreamConfig{
		Name:       schema.FeedStream,
		Subjects:   []string{schema.FeedPrefix + ">"},
		MaxAge:     r.retention,
		Duplicates: min(r.retention, time.Second),
		FirstSeq:   first,
	})
}
