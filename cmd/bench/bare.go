package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/schema"
)

// serveBare is the limit to compare with: a NATS server that syncs every write,
// and responders beside it that judge nothing.
func serveBare(dir string) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	s := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: dir, SyncAlways: true, MaxPayload: 3 * schema.MaxEventSize,
	}))
	s.Start()
	defer s.Shutdown()
	await(func() bool { return s.ReadyForConnections(time.Second) }, "NATS")
	nc := must(nats.Connect("", nats.InProcessServer(s)))
	js := must(jetstream.New(nc))
	must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "LOG", Subjects: []string{"log"}}))

	must(nc.Subscribe(storeNothing, func(msg *nats.Msg) { check(msg.Respond([]byte("{}"))) }))
	waiting := make(chan *nats.Msg, 4096)
	must(nc.ChanSubscribe(storePacked, waiting))
	must(nc.Subscribe(storeAsked, func(msg *nats.Msg) {
		must(nc.Request(bareService, msg.Data, time.Minute))
		waiting <- msg
	}))
	check(nc.Flush())
	fmt.Println("listening on", s.Addr())
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-waiting:
			batch, body := []*nats.Msg{first}, first.Data
			for range len(waiting) {
				batch = append(batch, <-waiting)
				body = append(body, batch[len(batch)-1].Data...)
			}
			must(js.Publish(context.Background(), "log", body))
			for _, msg := range batch {
				check(msg.Respond([]byte("{}")))
			}
		}
	}
}

// bare starts that server, and returns a connection to it.
func (l *lab) bare() *nats.Conn {
	nc := must(nats.Connect(l.start(must(os.Executable()), "bare", l.newDir()).says(`listening on (\S+)\n`)))
	l.later(nc.Close)
	return nc
}

// The subjects of the bare server.
const (
	storeNothing = "echo"
	storePacked  = "packed"
	storeEach    = "log"
	storeAsked   = "asked" // as storePacked, once a client has answered on bareService
	bareService  = "service"
)

func bareRequests(name string, nc *nats.Conn, subject string, events []*schema.Event) contender {
	return contender{name, func(n int) error {
		reply, err := nc.Request(subject, nth(events, n).Encode(), time.Minute)
		if err == nil && schema.JSON(reply.Data).Get("error") != "" {
			return fmt.Errorf("refused: %s", reply.Data)
		}
		return err
	}}
}
