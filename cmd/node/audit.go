package node

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/disk"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit"
	"github.com/hookweir/hookweir/subscribers/file"
	"github.com/hookweir/hookweir/subscribers/webhook"
)

// AuditOptions are the settings for signed checkpoints.
type AuditOptions struct {
	SigningKey          string `split_words:"true" desc:"sign checkpoints with the private key in this file (default: a key that the routers make and share)"`
	CheckpointFile      string `split_words:"true" desc:"append each checkpoint to this file"`
	CheckpointURL       string `split_words:"true" desc:"post each checkpoint to this webhook"`
	CheckpointSecretEnv string `split_words:"true" desc:"the variable that holds the secret with which those posts are signed"`

	disk *disk.Guard // nil where the disk is a cluster's
}

// witnessFile keeps a recent checkpoint beside the store.
const witnessFile = "checkpoint.txt"

func (n *Node) startAudit(ctx context.Context) error {
	if err := n.guardDisk(); err != nil {
		return err
	}
	options := audit.Options{
		JS: n.store.JS, Store: n.store, Journal: n.Journal, Witness: filepath.Join(n.Data, witnessFile), Logger: n.Log,
		Record: func(ctx context.Context, e *schema.Event) error { return n.Router.Notice(ctx, e, schema.Outcome{}) },
	}
	var err error
	if options.Key, err = n.signingKey(); err != nil {
		return fmt.Errorf("--signing-key: %w", err)
	}
	if options.Sinks, err = n.checkpointSinks(); err != nil {
		return err
	}
	log, err := audit.Open(ctx, options)
	if err != nil {
		return err
	}
	n.alone("audit", log.Seal)
	n.retain(log)

	verbs.Handle(&n.verbs, api.GetCheckpoint, log.Checkpoint)
	verbs.Handle(&n.verbs, api.ReadLeaves, log.Leaves)
	verbs.Handle(&n.verbs, api.ReadSubtrees, log.Subtrees)
	verbs.Handle(&n.verbs, api.SignExport, log.SignExport)
	verbs.Handle(&n.verbs, api.RotateSigningKey, log.Rotate)
	verbs.Handle(&n.verbs, api.PruneJournal, log.Prune)
	verbs.Handle(&n.verbs, api.GetFeedPlan, func(ctx context.Context, _ api.Caller, _ api.None) (schema.JSON, error) {
		plan, err := n.relay.Plan(ctx)
		if err != nil {
			return "", err
		}
		text, err := json.Marshal(plan) // as the relay reads it
		return schema.JSON(text), err
	})
	return nil
}

func (n *Node) signingKey() (*audit.Key, error) {
	if n.SigningKey == "" {
		return nil, nil
	}
	saved, err := os.ReadFile(n.SigningKey)
	if err != nil {
		return nil, err
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(saved)) // what does not decode is no key
	return audit.ParseKey(text)
}

func (n *Node) checkpointSinks() (sinks map[string]schema.Observer, err error) {
	sinks = map[string]schema.Observer{}
	if n.CheckpointFile != "" {
		if sinks["--checkpoint-file"], err = file.Observer(n.CheckpointFile); err != nil {
			return nil, fmt.Errorf("--checkpoint-file: %w", err)
		}
	}
	secret := os.Getenv(n.CheckpointSecretEnv)
	if n.CheckpointSecretEnv != "" && secret == "" {
		return nil, fmt.Errorf("--checkpoint-secret-env: the variable %s is not set", n.CheckpointSecretEnv)
	}
	if n.CheckpointURL != "" {
		if sinks["--checkpoint-url"], err = webhook.Observer(n.CheckpointURL, secret); err != nil {
			return nil, fmt.Errorf("--checkpoint-url: %w", err)
		}
	}
	return sinks, nil
}

// retain prunes as the config's record.retain says: hourly, or more often for a short retention.
func (n *Node) retain(log *audit.Log) {
	var retention atomic.Int64
	n.configured = append(n.configured, func(cfg *config.Config) { retention.Store(int64(cfg.Record.Retain)) })
	n.alone("retention", func(ctx context.Context) error {
		var pruned time.Time
		return everySecond(ctx, func() error {
			keep := time.Duration(retention.Load())
			if keep == 0 || time.Since(pruned) < min(keep/10, time.Hour) {
				return nil
			}
			pruned = time.Now()
			return log.Expire(ctx, keep)
		})
	})
}

func (n *Node) guardDisk() (err error) {
	if n.broker == nil {
		return nil
	}
	if n.disk, err = disk.NewGuard(n.Data, n.Log); err != nil {
		return err
	}
	n.run("disk", n.disk.Run)
	n.run("reviving the store", func(ctx context.Context) error {
		return everySecond(ctx, func() error {
			if !n.disk.Recovering() {
				return nil
			}
			revived, err := n.broker.Revive()
			if revived {
				n.Log.Warn("a write failed on the full disk, so the store was opened anew")
			}
			return err
		})
	})
	n.Journal.Guard(func(record []byte) error {
		err := n.disk.Admit(len(record))
		if err != nil {
			if _, event, _ := schema.PeekRecord(record); event == schema.EventJournalPruned { // the room that is kept is for this
				return nil
			}
		}
		return err
	})
	return nil
}

// diskReady fails while events are denied for want of room on the disk.
func (n *Node) diskReady() error {
	if n.disk == nil {
		return nil
	}
	return n.disk.Ready()
}

func everySecond(ctx context.Context, work func() error) (err error) {
	for tick := time.Tick(time.Second); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
			err = work()
		}
	}
	return err
}
