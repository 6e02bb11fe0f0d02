package audit

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/natefinch/atomic"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// EventCheckpoint is the event that sinks get. It is not a record: signing it
// would call for another.
const EventCheckpoint schema.Name = "audit.checkpoint"

// sinks send checkpoints elsewhere. One that is slow or down skips to the
// newest, which covers all before it.
type sinks struct {
	newest  []chan proof.Checkpoint
	hurry   context.CancelFunc
	running sync.WaitGroup
}

type sink struct {
	name    string
	deliver func(context.Context, proof.Checkpoint) error
	pause   time.Duration // after each delivery
}

func (l *Log) startSinks(ctx context.Context) *sinks {
	var all []sink
	for name, observe := range l.Sinks {
		all = append(all, sink{name: name, deliver: func(ctx context.Context, c proof.Checkpoint) error { return observe(ctx, checkpointEvent(c)) }})
	}
	if l.Witness != "" {
		all = append(all, sink{name: l.Witness, pause: 5 * time.Second, deliver: func(_ context.Context, c proof.Checkpoint) error {
			return atomic.WriteFile(l.Witness, strings.NewReader(c.Note))
		}})
	}
	patient, hurry := context.WithCancel(ctx)
	s := &sinks{hurry: hurry}
	for _, to := range all {
		newest := make(chan proof.Checkpoint, 1)
		s.newest = append(s.newest, newest)
		s.running.Go(func() { l.feed(patient, to, newest) })
	}
	return s
}

// feed delivers until newest is closed. Once patient has ended it neither
// pauses nor tries again, and a delivery has only a moment left.
func (l *Log) feed(patient context.Context, to sink, newest <-chan proof.Checkpoint) {
	const firstRetry, lastRetry = 250 * time.Millisecond, time.Minute
	ctx, cancel := context.WithCancel(context.WithoutCancel(patient))
	defer cancel()
	defer context.AfterFunc(patient, func() { time.AfterFunc(lastCall, cancel) })()
	for c := range newest {
		for retry := firstRetry; ; retry = min(2*retry, lastRetry) {
			err := to.deliver(ctx, c)
			if err == nil {
				break
			}
			if l.Logger.Warn("a checkpoint was not delivered", "to", to.name, "size", c.Size, "error", err); patient.Err() != nil {
				break
			}
			if bus.Pause(patient, retry); len(newest) > 0 {
				c = <-newest
			}
		}
		bus.Pause(patient, to.pause)
	}
}

func (s *sinks) send(c proof.Checkpoint) {
	for _, newest := range s.newest {
		select {
		case <-newest:
		default:
		}
		newest <- c
	}
}

func (s *sinks) close() {
	for _, newest := range s.newest {
		close(newest)
	}
	s.hurry()
	s.running.Wait()
}

func checkpointEvent(c proof.Checkpoint) *schema.Record {
	now := time.Now()
	data := schema.JSON(fmt.Sprintf(`{"origin":%s,"size":%d,"checkpoint":%s}`, schema.Text(c.Origin), c.Size, schema.Text(c.Note)))
	return &schema.Record{Received: now, Event: schema.Event{
		ID: fmt.Sprintf("checkpoint-%d-%x", c.Size, c.Root[:8]), Source: schema.RouterSource, Name: EventCheckpoint, Time: now, Agent: schema.RouterName, Data: data,
	}}
}
