package observers

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// saveInterval bounds how much an observer gets twice if its consumer is lost.
const saveInterval = 2 * time.Second

// place is what is kept of an observer outside the feed.
type place struct {
	api.Interest
	Position uint64 `json:"position"` // it is done with every record up to this one

	name     string
	revision uint64 // in the bucket; 0 for a new observer

	// What survey found.
	consumer *jetstream.ConsumerInfo // on the feed; nil if there is none
	reached  uint64                  // the consumer's own position
	missed   uint64                  // how many records after Position have left the feed
	moved    bool                    // Position is not as stored
}

func (p *place) active() bool { return p.consumer != nil && p.consumer.NumWaiting > 0 }

// Run saves the observers' places now and then, and once more when ctx ends.
// After an error, call it again.
func (r *Registry) Run(ctx context.Context) error {
	for {
		last := !bus.Pause(ctx, saveInterval)
		if err := r.saveAll(ctx); err != nil || last {
			return err
		}
	}
}

func (r *Registry) saveAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	return r.eachPlace(ctx, func(p *place) error {
		if !p.moved {
			return nil
		}
		if err := r.save(ctx, p); !errors.Is(err, jetstream.ErrKeyRevisionMismatch) { // another router was quicker
			return err
		}
		return nil
	})
}

// eachPlace surveys every observer, by name.
func (r *Registry) eachPlace(ctx context.Context, visit func(*place) error) error {
	names, err := keysOf(ctx, r.places, "*")
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		r.placing.Lock()
		p, failed := r.survey(ctx, name)
		if failed == nil {
			failed = visit(p)
		}
		r.placing.Unlock()
		if !unknown(failed) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

func unknown(err error) bool { return err != nil && api.ErrorOf(err).Status == api.NotFound }

func (r *Registry) load(ctx context.Context, name string) (*place, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	entry, err := r.places.Get(ctx, name)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, api.Errorf(api.NotFound, "there is no observer %s; one exists once it has connected", name)
	}
	if err != nil {
		return nil, err
	}
	p := &place{name: name, revision: entry.Revision()}
	return p, decode(entry, p)
}

func (r *Registry) save(ctx context.Context, p *place) error {
	value, err := encode(p)
	if err != nil {
		return err
	}
	if p.revision == 0 {
		_, err = r.places.Create(ctx, p.name, value)
	} else {
		_, err = r.places.Update(ctx, p.name, value, p.revision)
	}
	return err
}

// survey loads a place and brings it up to date. The server moves a consumer
// past expired records as if they were handled, so once the feed has overtaken
// the place, it stays where it is until check has made a dead letter of the gap.
func (r *Registry) survey(ctx context.Context, name string) (*place, error) {
	p, err := r.load(ctx, name)
	if err != nil {
		return nil, err
	}
	if p.consumer, err = r.consumer(ctx, schema.FeedStream, name); err != nil {
		return nil, err
	}
	feed, err := r.js.Stream(ctx, schema.FeedStream)
	if err != nil {
		return nil, err
	}
	p.reached = p.Position
	if p.consumer != nil {
		p.reached = max(p.Position, p.consumer.AckFloor.Stream)
		if unfinished(p.consumer) == 0 {
			if p.reached, err = skipUnwanted(ctx, feed, p.consumer.Config.FilterSubjects, p.reached); err != nil {
				return nil, err
			}
		}
	}
	if first := feed.CachedInfo().State.FirstSeq; first > p.Position+1 {
		p.missed = first - p.Position - 1
	} else {
		p.Position, p.moved = p.reached, p.reached > p.Position
	}
	return p, nil
}

// skipUnwanted moves a position past the records that are on none of the
// subjects. A consumer's own floor stays behind them, so an observer of rare
// events would seem to have fallen behind the feed.
func skipUnwanted(ctx context.Context, feed jetstream.Stream, subjects []string, position uint64) (uint64, error) {
	reached := feed.CachedInfo().State.LastSeq
	for _, subject := range subjects {
		if reached <= position {
			break
		}
		next, err := feed.GetMsg(ctx, position+1, jetstream.WithGetMsgSubject(subject))
		if err == nil {
			reached = min(reached, next.Sequence-1)
		} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return position, err
		}
	}
	return max(reached, position), nil
}

// consumer returns nil if there is none.
func (r *Registry) consumer(ctx context.Context, stream, name string) (*jetstream.ConsumerInfo, error) {
	consumer, err := r.js.Consumer(ctx, stream, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return consumer.CachedInfo(), nil
}

func unfinished(c *jetstream.ConsumerInfo) uint64 { return c.NumPending + uint64(c.NumAckPending) }
