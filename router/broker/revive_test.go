//go:build unix

package broker

import (
	"log/slog"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/access"
)

func TestReviveThawsAStreamAfterAFailedWrite(t *testing.T) {
	dir := t.TempDir()
	keys, err := access.Open(dir)
	require.NoError(t, err)
	b, err := Start(Options{DataDir: dir, Listen: "127.0.0.1:0", Keys: keys, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer b.Stop()
	nc, err := b.Connect()
	require.NoError(t, err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S"})
	require.NoError(t, err)
	_, err = js.Publish(t.Context(), "S", []byte("before"))
	require.NoError(t, err)
	revived, err := b.Revive()
	require.NoError(t, err)
	assert.False(t, revived, "a healthy server is left alone")

	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	assert.NoError(t, nc.Publish("S", make([]byte, 2<<20)))
	assert.Eventually(t, func() bool { return b.server.Healthz(nil).Error != "" }, 30*time.Second, 10*time.Millisecond)
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))

	revived, err = b.Revive()
	require.NoError(t, err)
	assert.True(t, revived)
	assert.True(t, b.server.JetStreamConfig().SyncAlways)
	_, err = js.Publish(t.Context(), "S", []byte("after"))
	require.NoError(t, err)
	stream, err := js.Stream(t.Context(), "S")
	require.NoError(t, err)
	first, err := stream.GetMsg(t.Context(), 1)
	require.NoError(t, err)
	assert.Equal(t, "before", string(first.Data))
}
