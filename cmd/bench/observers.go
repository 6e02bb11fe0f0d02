package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers"
)

func observers(l *lab) {
	r := l.router("hooks: []")
	publish := l.overNATS("", r, toolCalls(1<<10), never)
	_, published := l.load(publish, 64, 2**turn)
	backlog := int64(len(published))
	client := must(subscribers.Connect(subscribers.Options{URL: r.adminURL}))
	l.later(client.Close)
	js := must(jetstream.New(l.dial(r.adminURL).Conn))

	observe := func(name string, since time.Time, handle func()) (stop func()) {
		ctx, cancel := context.WithCancel(l.ctx)
		stopped := make(chan error)
		go func() {
			stopped <- client.Observe(ctx, subscribers.Observer{
				Name: name, Events: []schema.Name{schema.EventToolBefore}, Since: since,
				Handle: func(context.Context, *schema.Record) error { handle(); return nil },
			})
		}()
		return func() { cancel(); check(<-stopped) }
	}
	// drain returns the rate at which a reader gets through the backlog.
	drain := func(start func(handle func()) (stop func())) float64 {
		var seen atomic.Int64
		done, began := make(chan struct{}), time.Now()
		defer start(func() {
			if seen.Add(1) == backlog {
				close(done)
			}
		})()
		<-done
		return float64(backlog) / time.Since(began).Seconds()
	}
	var sdk, bare series
	for round := range *rounds {
		sdk = append(sdk, drain(func(handle func()) func() {
			return observe(fmt.Sprint("sdk-", round), time.Now().Add(-time.Hour), handle)
		}))
		bare = append(bare, drain(func(handle func()) func() {
			consumer := must(js.CreateConsumer(l.ctx, schema.FeedStream, jetstream.ConsumerConfig{
				Durable: fmt.Sprint("bare-", round), FilterSubject: schema.FeedSubject("*", schema.EventToolBefore),
			}))
			return must(consumer.Consume(func(msg jetstream.Msg) { _ = msg.Ack(); handle() })).Stop
		}))
	}
	fmt.Printf("\nDraining %d records of 1 KB\n", backlog)
	report("an SDK observer, records a second", sdk)
	report("a bare JetStream consumer, records a second", bare)
	atLeast("SDK / bare", sdk.over(bare), 0.7)

	seen := make(chan struct{}, 1)
	defer observe("live", time.Now(), func() { seen <- struct{}{} })()
	<-client.Ready("live")
	live := l.race("One caller", 1, contender{"from sending an event to the observer's call", func(n int) error {
		err := publish.call(n)
		if err == nil {
			<-seen
		}
		return err
	}})
	atMost("a live event, p50 in ms", live[0].p50, 5)
}
