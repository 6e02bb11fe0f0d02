package store_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/router/store/storetest"
)

func TestWeakenedStreamsAreRefusedByName(t *testing.T) {
	s := storetest.Start(t)
	want := jetstream.StreamConfig{
		Name: "LOG", Subjects: []string{"log"}, Discard: jetstream.DiscardNew, DenyDelete: true, Duplicates: time.Minute,
		AllowDirect: true, RePublish: &jetstream.RePublish{Source: "log", Destination: "logged"},
	}
	for setting, weaken := range map[string]func(*jetstream.StreamConfig){
		"":                     func(*jetstream.StreamConfig) {},
		"max_age":              func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
		"max_msgs is":          func(c *jetstream.StreamConfig) { c.MaxMsgs = 10 },
		"max_bytes":            func(c *jetstream.StreamConfig) { c.MaxBytes = 1 << 20 },
		"max_msg_size":         func(c *jetstream.StreamConfig) { c.MaxMsgSize = 1 << 10 },
		"max_msgs_per_subject": func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 1 },
		"storage":              func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"retention":            func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy },
		"discard":              func(c *jetstream.StreamConfig) { c.Discard = jetstream.DiscardOld },
		"persist_mode":         func(c *jetstream.StreamConfig) { c.PersistMode = jetstream.AsyncPersistMode },
		"allow_rollup_hdrs":    func(c *jetstream.StreamConfig) { c.AllowRollup = true },
		"allow_msg_ttl":        func(c *jetstream.StreamConfig) { c.AllowMsgTTL = true },
		"deny_delete":          func(c *jetstream.StreamConfig) { c.DenyDelete = false },
		"duplicate_window":     func(c *jetstream.StreamConfig) { c.Duplicates = time.Second },
		"no_ack":               func(c *jetstream.StreamConfig) { c.NoAck = true },
		"subjects":             func(c *jetstream.StreamConfig) { c.Subjects = []string{"log", "hooks.agent.>"} },
		"republish":            func(c *jetstream.StreamConfig) { c.RePublish = nil },
		"did not make it":      func(c *jetstream.StreamConfig) { c.Metadata = nil },
		"upgrade hookweir":     func(c *jetstream.StreamConfig) { c.Metadata[store.FormatKey] = "2" },
	} {
		have := want
		have.Metadata = map[string]string{store.FormatKey: store.Format}
		weaken(&have)
		_, err := s.JS.CreateStream(t.Context(), have)
		require.NoError(t, err, setting)
		if _, err = s.Stream(t.Context(), want); setting == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, setting)
		}
		require.NoError(t, s.JS.DeleteStream(t.Context(), want.Name))
	}

	_, err := s.Stream(t.Context(), want)
	require.NoError(t, err)
	_, err = (&store.Store{JS: s.JS, Replicas: 3}).Stream(t.Context(), want)
	assert.ErrorContains(t, err, "num_replicas is 1, and must be 3")
}

func TestABucketThatForgetsIsRefused(t *testing.T) {
	s := storetest.Start(t)
	_, err := s.Bucket(t.Context(), jetstream.KeyValueConfig{Bucket: "B", TTL: time.Hour})
	require.NoError(t, err)
	_, err = s.Bucket(t.Context(), jetstream.KeyValueConfig{Bucket: "B"})
	assert.ErrorContains(t, err, "max_age is 1h0m0s")
}

func TestADerivedStreamMayBeLimited(t *testing.T) {
	s := storetest.Start(t)
	_, err := s.Derived(t.Context(), jetstream.StreamConfig{Name: "FEED", Subjects: []string{"feed"}, MaxBytes: 1 << 20})
	require.NoError(t, err)
	_, err = s.Derived(t.Context(), jetstream.StreamConfig{Name: "FEED", Subjects: []string{"feed"}})
	assert.NoError(t, err)
}
