package revisions_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/router/broker"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/config/revisions"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// cluster is one NATS server, and the notices of the routers that share it.
type cluster struct {
	*testing.T
	broker      *broker.Broker
	journalDown atomic.Bool

	mu      sync.Mutex
	notices []schema.ConfigChanged
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	dir := t.TempDir()
	keys, err := access.Open(dir)
	require.NoError(t, err)
	b, err := broker.Start(broker.Options{DataDir: dir, Listen: "127.0.0.1:0", Keys: keys, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(b.Stop)
	return &cluster{T: t, broker: b}
}

func (c *cluster) recorded() (numbers []uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, notice := range c.notices {
		numbers = append(numbers, notice.Revision)
	}
	return numbers
}

func (c *cluster) record(_ context.Context, e *schema.Event) error {
	if c.journalDown.Load() {
		return errors.New("the journal is down")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notices = append(c.notices, schema.ConfigChanged{})
	return e.Data.Decode(&c.notices[len(c.notices)-1])
}

// router runs any config but one whose first hook is called by the name it lacks.
type router struct {
	*revisions.Keeper
	api.Transport
	mux   verbs.Mux
	js    jetstream.JetStream
	first atomic.Value // the name of the first hook in force
}

func (c *cluster) start(file, lacks string) (*router, error) {
	nc, err := c.broker.Connect()
	require.NoError(c, err)
	c.Cleanup(nc.Close)
	r := new(router)
	r.js, err = jetstream.New(nc)
	require.NoError(c, err)
	r.Keeper, err = revisions.Start(c.Context(), revisions.Options{
		Store: &store.Store{JS: r.js, Replicas: 1}, File: file, Record: c.record,
		Prepare: func(cfg *config.Config, number uint64) (func(), error) {
			first := "none"
			if len(cfg.Hooks) > 0 {
				first = cfg.Hooks[0].Name
			}
			if first == lacks {
				return nil, errors.New("no such program")
			}
			return func() {
				assert.True(c, number == 0 || slices.Contains(c.recorded(), number), "revision %d is in force before its record", number)
				r.first.Store(first)
			}, nil
		},
	})
	if err != nil {
		return nil, err
	}
	c.Cleanup(r.Stop)
	require.NoError(c, nc.Flush())
	r.Register(&r.mux)
	r.Transport = r.mux.As(api.Caller{Key: "ops", Role: api.RoleAdmin})
	return r, nil
}

func (c *cluster) router(file string) *router {
	r, err := c.start(file, "unrunnable")
	require.NoError(c, err)
	return r
}

func (c *cluster) apply(r *router, text string, terms api.Change) (api.Published, error) {
	return api.PublishConfig.Call(c.Context(), r, api.Publication{Draft: api.Draft{Text: text}, Change: terms})
}

func (c *cluster) mustApply(r *router, first string) api.Published {
	published, err := c.apply(r, named(first), api.Change{})
	require.NoError(c, err)
	return published
}

func (c *cluster) list(r *router, q api.RevisionQuery) api.RevisionList {
	list, err := api.ListConfigs.Call(c.Context(), r, q)
	assert.NoError(c, err)
	return list
}

func (c *cluster) eventually(holds func() bool) {
	c.Helper()
	require.Eventually(c, holds, time.Minute, 10*time.Millisecond)
}

func (c *cluster) awaits(r *router, first string) {
	c.Helper()
	c.eventually(func() bool { return r.first.Load() == first })
}

func (c *cluster) write(file, text string) string {
	require.NoError(c, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(c, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func named(hook string) string {
	return "hooks:\n  - {name: " + hook + ", events: tool.before, rule: {decision: deny}}\n"
}

func status(err error) api.Status {
	if err == nil {
		return 0
	}
	return api.ErrorOf(err).Status
}

func TestPublishListAndRollBack(t *testing.T) {
	c := newCluster(t)
	r := c.router("")
	assert.Equal(t, "none", r.first.Load())

	assert.Equal(t, api.Published{Number: 1}, c.mustApply(r, "a"))
	assert.Equal(t, "a", r.first.Load(), "in force when the publisher hears back")
	assert.Equal(t, api.Published{Number: 1, Unchanged: true}, c.mustApply(r, "a"))
	c.mustApply(r, "b")
	published, err := api.RollBackConfig.Call(t.Context(), r, api.Rollback{To: 1})
	require.NoError(t, err)
	assert.EqualValues(t, 3, published.Number)
	assert.Equal(t, "a", r.first.Load())
	_, err = api.RollBackConfig.Call(t.Context(), r, api.Rollback{To: 9})
	assert.Equal(t, api.NotFound, status(err))

	listed := c.list(r, api.RevisionQuery{}).Revisions
	require.Len(t, listed, 3)
	assert.Equal(t, api.Revision{Number: 3, By: "ops", At: listed[0].At, Digest: schema.Digest([]byte(named("a"))), Restores: 1}, listed[0])
	assert.Equal(t, listed[1:2], c.list(r, api.RevisionQuery{Before: 3, Limit: 1}).Revisions)
	assert.Equal(t, schema.ConfigChanged{Revision: 3, By: "ops", Digest: listed[0].Digest}, c.notices[2])

	auditor := r.mux.As(api.Caller{Key: "audit", Role: api.RoleAuditor})
	second, err := api.GetConfig.Call(t.Context(), auditor, api.RevisionRef{Number: 2})
	require.NoError(t, err)
	assert.Equal(t, named("b"), second.Text)
	_, err = api.RollBackConfig.Call(t.Context(), auditor, api.Rollback{To: 2})
	assert.Equal(t, api.Forbidden, status(err))

	r.Stop()
	assert.Equal(t, "a", c.router("").first.Load())
	assert.Equal(t, []uint64{1, 2, 3}, c.recorded(), "a restart records nothing")
}

func TestARefusedDraftChangesNothing(t *testing.T) {
	c := newCluster(t)
	r := c.router("")
	c.mustApply(r, "good")
	for _, text := range []string{"", "hooks: [", named("unrunnable")} {
		_, err := c.apply(r, text, api.Change{})
		assert.Equal(t, api.Invalid, status(err))
		findings, err := api.CheckConfig.Call(t.Context(), r, api.Draft{Text: text})
		require.NoError(t, err)
		assert.Len(t, findings.Errors, 1)
	}
	findings, err := api.CheckConfig.Call(t.Context(), r, api.Draft{Text: "record: {retain: 1m}"})
	require.NoError(t, err)
	assert.Empty(t, findings.Errors)
	assert.Len(t, findings.Warnings, 1)
	assert.Equal(t, "good", r.first.Load())
	assert.Len(t, c.list(r, api.RevisionQuery{}).Revisions, 1)
}

func TestRoutersShareOneHistory(t *testing.T) {
	c := newCluster(t)
	routers := []*router{c.router(""), c.router(""), c.router("")}
	for base := range uint64(5) {
		var racing sync.WaitGroup
		var winner atomic.Value
		for i, r := range routers {
			racing.Go(func() {
				name := fmt.Sprintf("r%d-%d", i, base)
				if _, err := c.apply(r, named(name), api.Change{Base: &base}); err == nil {
					assert.Nil(t, winner.Swap(name), "two drafts replaced one base")
				} else {
					assert.Equal(t, api.Conflict, status(err))
				}
			})
		}
		racing.Wait()
		for _, r := range routers {
			c.awaits(r, winner.Load().(string))
		}
	}
	assert.Equal(t, []uint64{1, 2, 3, 4, 5}, c.recorded())
}

func TestARouterDoesNotStartOnAConfigThatItCannotRun(t *testing.T) {
	c := newCluster(t)
	c.mustApply(c.router(""), "script")
	_, err := c.start("", "script")
	require.ErrorContains(t, err, "cannot run revision 1")

	file := c.write(filepath.Join(t.TempDir(), "hookweir.yaml"), "hoks: []")
	_, err = c.start(file, "script")
	require.ErrorContains(t, err, file+":1: unknown key")
	r, err := c.start(c.write(file, named("mended")), "script")
	require.NoError(t, err)
	assert.Equal(t, "mended", r.first.Load())
}

func TestARevisionWaitsForItsRecord(t *testing.T) {
	c := newCluster(t)
	r := c.router("")
	c.journalDown.Store(true)
	_, err := c.apply(r, named("a"), api.Change{})
	require.ErrorContains(t, err, "once it can be recorded")
	assert.Equal(t, "none", r.first.Load())
	c.journalDown.Store(false)
	c.awaits(r, "a")
	assert.Equal(t, []uint64{1}, c.recorded())
}

func TestRefusesALaterFormat(t *testing.T) {
	c := newCluster(t)
	_, err := c.router("").js.Publish(t.Context(), "hooks.config.revision", []byte(`{"format":2,"number":1}`+"\nhooks: []"))
	require.NoError(t, err)
	_, err = c.start("", "")
	assert.ErrorContains(t, err, "upgrade hookweir")
}

func TestFollowsAFileHoweverItIsReplaced(t *testing.T) {
	c := newCluster(t)
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	file := c.write(at("hookweir.yaml"), named("a"))
	r := c.router(file)
	assert.Equal(t, "a", r.first.Load())

	c.write(file, named("b"))
	c.awaits(r, "b")
	require.NoError(t, os.Rename(c.write(at("swap"), named("c")), file))
	c.awaits(r, "c")

	// A ConfigMap's file is a link through a link to a directory, which is swapped.
	link := func(name, target string) {
		if err := os.Symlink(target, at("next")); err != nil {
			t.Skip("no symbolic links here:", err)
		}
		require.NoError(t, os.Rename(at("next"), at(name)))
	}
	c.write(at("v1/hookweir.yaml"), named("d"))
	c.write(at("v2/hookweir.yaml"), named("e"))
	link("..data", "v1")
	link("hookweir.yaml", "..data/hookweir.yaml")
	c.awaits(r, "d")
	link("..data", "v2")
	c.awaits(r, "e")

	r.Stop()
	c.router(file)
	assert.Equal(t, []uint64{1, 2, 3, 4, 5}, c.recorded())
	assert.Equal(t, file, c.notices[4].File)
}

func TestHalfOfAFileIsGivenTimeToBecomeWhole(t *testing.T) {
	c := newCluster(t)
	file := c.write(filepath.Join(t.TempDir(), "hookweir.yaml"), named("whole")+"selfProtection: true\n")
	r := c.router(file)
	began := time.Now()
	c.write(file, named("half"))
	c.awaits(r, "half")
	assert.Greater(t, time.Since(began), time.Second)
}

func TestABadFileNeverSwitchesTheGuardsOff(t *testing.T) {
	c := newCluster(t)
	file := c.write(filepath.Join(t.TempDir(), "hookweir.yaml"), named("good"))
	r := c.router(file)
	refusedFor := func(why string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.Contains(t, c.list(r, api.RevisionQuery{}).Following.Refused, why)
		}, time.Minute, 20*time.Millisecond)
		assert.Equal(t, "good", r.first.Load())
	}
	c.write(file, "")
	refusedFor("the config is empty")
	c.write(file, named("unrunnable"))
	refusedFor("no such program")
	require.NoError(t, os.Remove(file))
	refusedFor("open " + file)

	c.write(file, named("better"))
	c.awaits(r, "better")
	c.eventually(func() bool { return c.list(r, api.RevisionQuery{}).Following.Refused == "" })
	assert.Equal(t, []uint64{1, 2}, c.recorded())
}

func TestApplyMustTakeOverWhileAFileIsFollowed(t *testing.T) {
	c := newCluster(t)
	file := c.write(filepath.Join(t.TempDir(), "hookweir.yaml"), named("a"))
	follower, other := c.router(file), c.router("")
	for _, r := range []*router{follower, other} {
		_, err := c.apply(r, named("b"), api.Change{})
		assert.Equal(t, api.Conflict, status(err))
		assert.ErrorContains(t, err, file)
	}
	_, err := c.apply(other, named("b"), api.Change{TakeOver: true})
	require.NoError(t, err)
	c.awaits(follower, "b")

	c.write(file, named("c"))
	c.awaits(other, "c")
	follower.Stop()
	c.eventually(func() bool { return c.list(other, api.RevisionQuery{}).Following.File == "" })
	c.mustApply(other, "d")
}
