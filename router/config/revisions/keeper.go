// Package revisions keeps every config that was ever published, and keeps a
// router on the newest. Any number of routers may share the store.
package revisions

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	// checkEvery makes up for an announcement that was lost.
	checkEvery = time.Second
	// retryEvery is how soon a config that could not be run is tried again:
	// its program may have been installed since.
	retryEvery = 5 * time.Second
	// storeTimeout bounds the writes that put one revision in force.
	storeTimeout = 30 * time.Second
)

// Options say what a [Keeper] works with.
type Options struct {
	Store *store.Store
	File  string // an absolute path to publish at once and on each change, if any
	// Prepare makes ready to run a config, or says why this router cannot. It
	// changes nothing until install is called, which may be never.
	Prepare func(cfg *config.Config, number uint64) (install func(), err error)
	// Record returns once the notice is in the journal.
	Record func(context.Context, *schema.Event) error
	Log    *slog.Logger
}

// Keeper publishes revisions and installs them on one router.
type Keeper struct {
	Options
	history history
	state   jetstream.KeyValue
	stop    func()
	refused atomic.Pointer[string] // why File, as it stands, is not published

	mu        sync.Mutex // held while a revision is put in force
	installed *uint64    // nil until the first is
}

// Start installs the config in force, after publishing the file if there is
// one. From then on it installs each new revision.
func Start(ctx context.Context, o Options) (*Keeper, error) {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	k := &Keeper{Options: o}
	var err error
	if k.history, err = openHistory(ctx, o.Store); err != nil {
		return nil, err
	}
	if k.state, err = o.Store.State(ctx); err != nil {
		return nil, err
	}
	var saved []byte
	if o.File == "" {
		err = k.catchUp(ctx)
	} else {
		saved, err = k.publishFirst(ctx)
	}
	if err != nil {
		return nil, err
	}

	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	var subscriptions []*nats.Subscription
	k.stop = func() {
		for _, subscription := range subscriptions {
			_ = subscription.Unsubscribe() // fails only on a closed connection
		}
		cancel()
		running.Wait()
	}
	announced := make(chan struct{}, 1)
	handlers := map[string]nats.MsgHandler{storedSubject: func(*nats.Msg) {
		select {
		case announced <- struct{}{}:
		default:
		}
	}}
	running.Go(func() { k.keepUp(background, announced) })
	if o.File != "" {
		handlers[followerSubject] = k.answerAsFollower
		running.Go(func() { k.follow(background, saved) })
	}
	for subject, handler := range handlers {
		subscription, err := o.Store.JS.Conn().Subscribe(subject, handler)
		if err != nil {
			k.stop()
			return nil, err
		}
		subscriptions = append(subscriptions, subscription)
	}
	return k, nil
}

// Stop returns once the keeper does nothing more by itself.
func (k *Keeper) Stop() { k.stop() }

func (k *Keeper) keepUp(ctx context.Context, announced <-chan struct{}) {
	var reported string
	for pause := checkEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-announced:
		case <-time.After(pause):
		}
		pause = checkEvery
		if err := k.catchUp(ctx); err != nil && ctx.Err() == nil {
			if pause = retryEvery; err.Error() != reported {
				reported = err.Error()
				k.Log.Error("keeping the last good config", "error", err)
			}
		}
	}
}

// catchUp installs the newest revision, unless this router runs it already.
func (k *Keeper) catchUp(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if newest, err := k.history.newest(ctx); err != nil || k.runs(newest) {
		return err
	}
	revision, err := k.history.current(ctx)
	if err != nil {
		return err
	}
	ready, err := k.prepare(revision)
	if err != nil {
		return fmt.Errorf("this router cannot run revision %d of the config, which is the newest:\n%w", revision.Number, err)
	}
	return k.enforce(ctx, ready)
}

func (k *Keeper) runs(number uint64) bool { return k.installed != nil && *k.installed >= number }

// prepared is a revision that this router can run.
type prepared struct {
	api.Revision
	warnings config.Problems
	install  func()
}

func (k *Keeper) prepare(revision api.Revision) (prepared, error) {
	cfg := config.Default()
	var err error
	if revision.Number > 0 {
		if cfg, err = config.Parse([]byte(revision.Text), revision.File); err != nil {
			return prepared{}, err
		}
	}
	install, err := k.Prepare(cfg, revision.Number)
	return prepared{revision, cfg.Warnings, install}, err
}

// enforce puts a stored revision in force. Its record goes first, so that no
// event in the journal cites a revision that the journal has yet to announce.
func (k *Keeper) enforce(ctx context.Context, ready prepared) error {
	if k.runs(ready.Number) {
		return nil
	}
	if ready.Number > 0 {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		if err := k.recordOnce(ctx, ready.Revision); err != nil {
			return fmt.Errorf("revision %d is stored, and comes into force once it can be recorded: %w", ready.Number, err)
		}
		k.Log.Info("config in force", "revision", ready.Number, "by", ready.By, "file", ready.File)
	}
	for _, warning := range ready.warnings {
		k.Log.Warn(warning.String())
	}
	ready.install()
	k.installed = new(ready.Number)
	return nil
}

// publish stores a revision and puts it in force here, unless it is the newest
// already. Base, if set, is the revision that it must follow.
func (k *Keeper) publish(ctx context.Context, revision api.Revision, base *uint64) (api.Published, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for {
		published, err := k.tryPublish(ctx, revision, base)
		if base != nil || !errors.Is(err, errOvertaken) {
			return published, err
		}
	}
}

func (k *Keeper) tryPublish(ctx context.Context, revision api.Revision, base *uint64) (api.Published, error) {
	newest, err := k.history.newest(ctx)
	if err != nil {
		return api.Published{}, err
	}
	revision.Number, revision.At, revision.Digest = newest+1, time.Now().UTC(), schema.Digest([]byte(revision.Text))
	if newest > 0 {
		// A damaged revision must not keep a good one out; it only differs from any.
		if current, err := k.history.get(ctx, newest); err == nil && current.Text == revision.Text && current.File == revision.File {
			revision = current
		}
	}
	unchanged := revision.Number == newest
	if !unchanged && base != nil && *base != newest {
		return api.Published{}, errOvertaken
	}
	ready, err := k.prepare(revision)
	if err != nil {
		return api.Published{}, api.Errorf(api.Invalid, "%v", err)
	}
	if !unchanged {
		if err := k.history.add(ctx, revision); err != nil {
			return api.Published{}, err
		}
	}
	return api.Published{Number: revision.Number, Unchanged: unchanged, Warnings: ready.warnings.Lines()}, k.enforce(ctx, ready)
}
