package bus

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheServerThatWasLeftIsTriedLast(t *testing.T) {
	listed := []string{"nats://k:s@a.example", "b.example:4222", "tls://k:s@a.example:4223"}
	for left, others := range map[string][]string{
		"nats://k:s@a.example:4222": {listed[1], listed[2]},
		"nats://b.example:4222":     {listed[0], listed[2]},
		"":                          listed,
	} {
		options := nats.Options{Servers: listed}
		require.NoError(t, LastResort(left)(&options))
		assert.ElementsMatch(t, others, options.Servers[:len(others)], left)
		assert.ElementsMatch(t, listed, options.Servers)
		assert.True(t, options.NoRandomize)
	}
}
