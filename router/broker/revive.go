package broker

import (
	"fmt"

	"github.com/nats-io/nats-server/v2/server"
)

// Revive restarts JetStream if a failed write has frozen a stream or shut it
// down, and reports whether it did. Clients stay connected.
func (b *Broker) Revive() (bool, error) {
	if b.server.JetStreamEnabled() && b.server.Healthz(&server.HealthzOptions{}).Error == "" {
		return false, nil
	}
	if err := b.server.ShutdownJetStream(); err != nil {
		return false, fmt.Errorf("stopping JetStream: %w", err)
	}
	config := b.jetStream
	if err := b.server.EnableJetStream(&config); err != nil {
		_ = b.server.ShutdownJetStream() // so that the next call finds it down
		return false, fmt.Errorf("restarting JetStream: %w", err)
	}
	return true, nil
}
