package broker

import (
	"errors"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hookweir/hookweir/router/access"
)

// Sound fails if a stream takes no more writes, as after an error of the disk.
func (b *Broker) Sound(stream string) error {
	if health := b.server.Healthz(&server.HealthzOptions{Account: access.HooksAccount, Stream: stream}); health.Error != "" {
		return errors.New(health.Error)
	}
	return nil
}
