// Package node wires one running router together from its parts.
package node

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/router"
	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/router/broker"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/router/records"
	"github.com/hookweir/hookweir/router/relay"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/router/verbs"
)

// Node is a running router.
type Node struct {
	Options
	AdminURL, AgentURL string // how the two local keys reach it
	HTTPURL            string
	Router             *router.Router
	Journal            *journal.Journal

	broker  *broker.Broker // nil on a cluster
	door    door
	connect func(...nats.Option) (*nats.Conn, error) // opens a connection with the router's own rights
	events  *nats.Conn                               // for agents and hook services
	bulk    *nats.Conn                               // for everything that may take its time
	keys    *access.Directory
	store   *store.Store
	relay   *relay.Relay
	records *records.Reader
	verbs   verbs.Mux
	routes  http.ServeMux
	monitor monitor

	// configured are called with each config that comes into force.
	configured []func(*config.Config)

	stops    []func()
	stopOnce sync.Once
}

// Start returns once the router takes events. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Node, error) {
	// A cluster that is starting too drops requests while its streams change leaders.
	for deadline := time.Now().Add(clusterPatience); ; {
		n, err := startOnce(ctx, options)
		if options.NATS == "" || !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil || time.Now().After(deadline) {
			return n, err
		}
		options.Log.Warn("the cluster did not answer, so the router starts again", "error", err)
	}
}

func startOnce(ctx context.Context, options Options) (*Node, error) {
	n := &Node{Options: options}
	// Each part may use those above it, and is stopped before them.
	for _, start := range []func(context.Context) error{
		n.openDataDir,
		n.startBus,
		n.startJournal,
		n.startRouter,
		n.startAccess,
		n.startAudit,
		n.startQuotas,
		n.startTelemetry,
		n.startObservers,
		n.startConfig,
		n.startHTTPAPI,
		n.startConsole,
		n.listen,
		n.serveHTTP,
		n.markServing,
		n.announce,
	} {
		if err := start(ctx); err != nil {
			n.Stop()
			return nil, err
		}
	}
	return n, nil
}

// Stop answers the events in flight, and then shuts everything down.
func (n *Node) Stop() {
	n.stopOnce.Do(func() {
		for _, stop := range slices.Backward(n.stops) {
			stop()
		}
	})
}

func (n *Node) onStop(stop func()) { n.stops = append(n.stops, stop) }

// run keeps work going in the background until the node stops, starting it
// again whenever it returns.
func (n *Node) run(name string, work func(context.Context) error) {
	const shortestPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for pause := shortestPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
			began := time.Now()
			if err := work(ctx); err != nil && ctx.Err() == nil {
				n.Log.Warn(name+" failed, and starts again", "error", err)
			}
			if time.Since(began) > longestPause {
				pause = shortestPause
			}
			select {
			case <-ctx.Done():
			case <-time.After(pause):
			}
		}
	})
	n.onStop(func() {
		cancel()
		running.Wait()
	})
}
