package observers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/mask"
)

const letterPage = 100

func letterKey(observer string, record, through uint64) string {
	return fmt.Sprintf("%s.%d-%d", observer, record, through)
}

// fail stores the dead letter of a record that an observer gave up on.
func (r *Registry) fail(ctx context.Context, caller api.Caller, failure schema.ObserverFailed) (api.None, error) {
	if err := mayRun(caller, failure.Observer); err != nil {
		return api.None{}, err
	}
	if _, err := r.load(ctx, failure.Observer); err != nil {
		return api.None{}, err
	}
	page, err := r.read(ctx, api.Query{From: failure.Record, To: failure.Record, Limit: 1})
	if err != nil {
		return api.None{}, err
	}
	if failure.Record == 0 || failure.Record > page.Last {
		return api.None{}, api.Errorf(api.NotFound, "the journal has no record %d", failure.Record)
	}
	secrets, err := mask.New(mask.Spec{Detect: []mask.Detector{mask.Secrets}})
	if err != nil {
		return api.None{}, err
	}
	// Cut after masking, or half of a secret would go unrecognised.
	failure.Through, failure.Error = 0, fmt.Sprintf("%.2000s", secrets.Text(failure.Error))
	letter, cause := api.DeadLetter{ObserverFailed: failure}, ""
	for _, line := range page.Records { // none, if it was pruned
		if record, err := schema.ParseRecord([]byte(line)); err == nil {
			letter.Event, letter.Agent, cause = record.Name, record.Agent, record.ID
		}
	}
	return api.None{}, r.post(ctx, &letter, cause)
}

// check turns the records that left the feed before the observer got to them
// into one dead letter, and returns it.
func (r *Registry) check(ctx context.Context, caller api.Caller, ref api.ObserverRef) (*api.DeadLetter, error) {
	if err := mayRun(caller, ref.Name); err != nil {
		return nil, err
	}
	r.placing.Lock()
	defer r.placing.Unlock()
	p, err := r.survey(ctx, ref.Name)
	if err != nil || p.missed == 0 {
		return nil, err
	}
	letter := &api.DeadLetter{ObserverFailed: schema.ObserverFailed{
		Observer: p.name, Record: p.Position + 1, Through: p.Position + p.missed,
		Error: "the records left the feed before the observer got to them",
	}}
	if err := r.post(ctx, letter, ""); err != nil {
		return nil, err
	}
	p.Position = max(letter.Through, p.reached)
	return letter, r.save(ctx, p)
}

// post stores a dead letter and then records it. After a crash in between, the
// observer has not moved on, so both happen again.
func (r *Registry) post(ctx context.Context, letter *api.DeadLetter, cause string) error {
	letter.Time = time.Now().UTC()
	value, err := encode(letter)
	if err != nil {
		return err
	}
	if _, err := r.letters.Put(ctx, letterKey(letter.Observer, letter.Record, letter.Through), value); err != nil {
		return err
	}
	if letter.Event == schema.EventObserverFailed { // or a broken observer would feed itself for ever
		return nil
	}
	notice := schema.NewNotice(letter.ObserverFailed)
	notice.Cause = cause
	return r.opts.Record(ctx, notice, schema.Outcome{})
}

// deadLetters returns a page of an observer's dead letters, oldest first.
func (r *Registry) deadLetters(ctx context.Context, _ api.Caller, query api.DeadLetterQuery) ([]api.DeadLetter, error) {
	if _, err := r.load(ctx, query.Observer); err != nil {
		return nil, err
	}
	watcher, err := r.letters.Watch(ctx, query.Observer+".*", jetstream.IgnoreDeletes(), jetstream.ResumeFromRevision(query.After+1))
	if err != nil {
		return nil, err
	}
	defer func() {
		_ = watcher.Stop()            // its consumer expires anyway
		for range watcher.Updates() { //nolint:revive // frees a delivery that waits on the full channel
		}
	}()
	var letters []api.DeadLetter
	for entry := range watcher.Updates() {
		if entry == nil || len(letters) == letterPage {
			return letters, nil
		}
		letter := api.DeadLetter{Cursor: entry.Revision()}
		if err := decode(entry, &letter); err != nil {
			return nil, err
		}
		letters = append(letters, letter)
	}
	return nil, errors.New("the list of dead letters was cut short")
}

// retry queues a dead letter's records, and then removes it.
func (r *Registry) retry(ctx context.Context, _ api.Caller, ref api.DeadLetterRef) (api.Queued, error) {
	p, err := r.load(ctx, ref.Observer)
	if err != nil {
		return api.Queued{}, err
	}
	entry, err := r.letters.Get(ctx, letterKey(ref.Observer, ref.Record, ref.Through))
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return api.Queued{}, api.Errorf(api.NotFound, "observer %s has no dead letter for record %d", ref.Observer, ref.Record)
	}
	if err != nil {
		return api.Queued{}, err
	}
	queued, err := r.enqueue(ctx, p, api.Query{From: max(ref.Record, ref.From), To: max(ref.Record, ref.Through)})
	if err != nil || queued.More {
		return queued, err
	}
	// A newer revision means that the record has failed again already.
	if err := r.letters.Delete(ctx, entry.Key(), jetstream.LastRevision(entry.Revision())); !errors.Is(err, jetstream.ErrKeyRevisionMismatch) {
		return queued, err
	}
	return queued, nil
}
