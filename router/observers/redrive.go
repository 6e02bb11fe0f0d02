package observers

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// ReplayStream is the work queue of records that are to be delivered again.
const ReplayStream = "HOOKS_REPLAY"

const (
	replayPrefix = "hooks.replay."
	// maxReplayBytes keeps an absent observer's queue from filling the journal's disk.
	maxReplayBytes = 256 << 20
	// redrivePage keeps a request short though each of its records is synced.
	redrivePage = 256
)

func replaySubject(observer string) string { return replayPrefix + observer }

// redrive queues one page of the journal for one observer.
func (r *Registry) redrive(ctx context.Context, _ api.Caller, redrive api.Redrive) (api.Queued, error) {
	if redrive.Query.Backward || redrive.Query.WaitMs != 0 {
		return api.Queued{}, api.Errorf(api.Invalid, "records are delivered again oldest first, and only those of the past")
	}
	p, err := r.load(ctx, redrive.Observer)
	if err != nil {
		return api.Queued{}, err
	}
	return r.enqueue(ctx, p, redrive.Query)
}

func (r *Registry) enqueue(ctx context.Context, p *place, query api.Query) (api.Queued, error) {
	query.Limit = min(cmp.Or(query.Limit, redrivePage), redrivePage)
	page, err := r.read(ctx, query)
	if err != nil {
		return api.Queued{}, err
	}
	queued := api.Queued{Next: page.Next, To: cmp.Or(query.To, page.Last), More: page.More, Hole: page.Hole}
	for _, line := range page.Records {
		record, err := schema.ParseRecord([]byte(line))
		if err != nil {
			return queued, err
		}
		if !p.Match(record) {
			continue
		}
		record.Replay = true
		_, err = r.js.PublishMsg(ctx, schema.NewMessage(replaySubject(p.name), record.Encode()))
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && strings.Contains(refusal.Description, "maximum bytes exceeded") {
			queued.Next, queued.More, queued.Full, queued.Hole = record.Sequence, true, true, nil
			return queued, nil
		}
		if err != nil {
			return queued, err
		}
		queued.Count++
	}
	return queued, nil
}
