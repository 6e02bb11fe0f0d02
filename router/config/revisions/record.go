package revisions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// What the state bucket holds for a revision.
const (
	claimed  = "claimed"
	recorded = "recorded"
)

// patience is how long another router's claim is waited on.
const patience = 3 * time.Second

// recordOnce returns when the revision's config.changed is in the journal. One
// router claims the job and the rest wait. If it dies between the record and
// the mark, the record is repeated, with the same id; it is never left out.
func (k *Keeper) recordOnce(ctx context.Context, revision api.Revision) error {
	key := fmt.Sprintf("config.recorded.%d", revision.Number)
	var claim uint64
	for since := time.Now(); ; {
		switch entry, err := k.state.Get(ctx, key); {
		case errors.Is(err, jetstream.ErrKeyNotFound):
		case err != nil:
			return err
		case string(entry.Value()) == recorded:
			return nil
		case entry.Revision() != claim:
			claim, since = entry.Revision(), time.Now()
		}
		if claim == 0 || time.Since(since) > patience {
			if _, err := k.state.Update(ctx, key, []byte(claimed), claim); err == nil {
				break
			}
		}
		if !bus.Pause(ctx, 10*time.Millisecond) {
			return ctx.Err()
		}
	}

	notice := schema.NewNotice(schema.ConfigChanged{Revision: revision.Number, Digest: revision.Digest, By: revision.By, File: followedFile(revision)})
	notice.ID = fmt.Sprintf("config-%d-%d", revision.Number, revision.At.UnixMilli())
	if err := k.Record(ctx, notice); err != nil {
		return err
	}
	_, err := k.state.PutString(ctx, key, recorded)
	return err
}

func followedFile(revision api.Revision) string {
	if revision.Followed {
		return revision.File
	}
	return ""
}
