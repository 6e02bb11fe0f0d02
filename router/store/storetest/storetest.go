// Package storetest gives a test a store on a real embedded server.
package storetest

import (
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/router/broker"
	"github.com/hookweir/hookweir/router/store"
)

// Start returns an empty store that ends with the test.
func Start(t testing.TB) *store.Store { return Server(t)() }

// Server starts a server, and returns a function that opens its store on a new
// connection, as one more router would.
func Server(t testing.TB) func() *store.Store {
	dir := t.TempDir()
	keys, err := access.Open(dir)
	require.NoError(t, err)
	b, err := broker.Start(broker.Options{DataDir: dir, Listen: "127.0.0.1:0", Keys: keys, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(b.Stop)
	return func() *store.Store {
		nc, err := b.Connect()
		require.NoError(t, err)
		t.Cleanup(nc.Close)
		js, err := jetstream.New(nc)
		require.NoError(t, err)
		return &store.Store{JS: js, Replicas: 1}
	}
}
