package link

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema/bus"
)

func TestOnlyARequestThatReachedNobodyIsTriedAgain(t *testing.T) {
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true, NoLog: true})
	require.NoError(t, err)
	s.Start()
	defer s.Shutdown()
	require.True(t, s.ReadyForConnections(30*time.Second))
	address := bus.Address{URL: fmt.Sprintf("nats://key:pw@%s", s.Addr())}
	l := Open(func() bus.Address { return address }, nil, slog.New(slog.DiscardHandler), func() {})
	defer l.Close()

	tries := 0
	require.NoError(t, l.Do(t.Context(), func(conn *bus.Conn) error {
		if tries++; tries == 2 { // the router is back
			_, err := conn.Subscribe("work", func(m *nats.Msg) { _ = m.Respond(nil) })
			require.NoError(t, err)
		}
		_, err := conn.Ask(t.Context(), &nats.Msg{Subject: "work"})
		return err
	}))
	assert.Equal(t, 2, tries)

	tries = 0
	err = l.Do(t.Context(), func(conn *bus.Conn) error {
		tries++
		_, err := conn.Subscribe("fatal", func(*nats.Msg) { s.Shutdown() })
		require.NoError(t, err)
		_, err = conn.Ask(t.Context(), &nats.Msg{Subject: "fatal"})
		return err
	})
	require.Error(t, err)
	assert.NotErrorIs(t, err, ErrAbsent)
	assert.Equal(t, 1, tries)
}
