package subscribers_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers"
)

// BenchmarkBacklog drains the same 1 KB records, of 64 sessions, with an
// observer and with a bare JetStream consumer that only acknowledges them.
func BenchmarkBacklog(b *testing.B) {
	const sessions, backlog = 64, 64 * 500
	bed := newBed(b, noHooks)
	data := `{"toolName":"look","arguments":{"text":` + schema.Text(strings.Repeat("word ", 140)) + "}}"
	var senders sync.WaitGroup
	for _, session := range numbered("s", 0, sessions) {
		senders.Go(func() {
			for _, id := range numbered(session, 0, backlog/sessions) {
				bed.emit("shop", event(id, session, schema.EventToolBefore, data))
			}
		})
	}
	senders.Wait()
	ask(bed, api.RegisterObserver, api.Registration{Name: "idle", Interest: api.Interest{Events: toolCalls}})
	bed.awaitStatus("idle", func(s api.ObserverStatus) bool { return s.Lag == backlog })

	var rounds int
	measure := func(name string, drain func(ctx context.Context, name string, count func())) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				ctx, done := context.WithCancel(b.Context())
				var handled atomic.Int64
				rounds++
				drain(ctx, fmt.Sprint(name, rounds), func() {
					if handled.Add(1) == backlog {
						done()
					}
				})
			}
			b.ReportMetric(float64(b.N*backlog)/b.Elapsed().Seconds(), "records/s")
		})
	}
	measure("bare", func(ctx context.Context, name string, count func()) {
		consumer, err := bed.js.CreateConsumer(ctx, schema.FeedStream, jetstream.ConsumerConfig{Durable: name, FilterSubject: schema.FeedSubject("*", schema.EventToolBefore)})
		require.NoError(b, err)
		consuming, err := consumer.Consume(func(msg jetstream.Msg) { _ = msg.Ack(); count() })
		require.NoError(b, err)
		<-ctx.Done()
		consuming.Stop()
		require.NoError(b, bed.admin.Flush())
	})
	client := bed.connect(subscribers.Options{})
	measure("observer", func(ctx context.Context, name string, count func()) {
		require.NoError(b, client.Observe(ctx, subscribers.Observer{Name: name, Events: toolCalls, Handle: func(context.Context, *schema.Record) error { count(); return nil }}))
	})
}
