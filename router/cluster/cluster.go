// Package cluster joins a router to NATS servers that somebody else runs, and
// has them honour hookweir's keys through auth callout.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"

	"github.com/hookweir/hookweir/schema/bus"
)

const (
	// testedVersion is the oldest server on which the promises were tested.
	testedVersion = "2.15.3"
	// startWait is how long a router waits for servers that start with it.
	startWait = 10 * time.Second
	// replicas is how many copies survive the loss of one server.
	replicas = 3
)

// Servers says how a router reaches a cluster.
type Servers struct {
	URL string // several are separated by commas
	bus.Credentials
}

// Connect opens a connection that leaves a silent server within four seconds.
func (s Servers) Connect(options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect(s.URL, append(options, s.Apply, bus.Impatient)...)
}

// Posts opens a connection that stays with each listed server, whenever that is
// up. The clients of a lost server reconnect as quickly as the routers do, and a
// callout that no router is there to hear costs its client two seconds.
func (s Servers) Posts(options ...nats.Option) (posts []*nats.Conn, err error) {
	for url := range strings.SplitSeq(strings.Trim(s.URL, ", "), ",") {
		post, err := Servers{url, s.Credentials}.Connect(append(options, nats.IgnoreDiscoveredServers(), nats.RetryOnFailedConnect(true))...)
		if err != nil {
			return posts, err
		}
		posts = append(posts, post)
	}
	return posts, nil
}

// Facts are what a router needs to know of a cluster.
type Facts struct {
	Replicas int  // how many each stream should have
	Open     bool // it lets anybody in
}

// Survey waits for the servers, and warns of whatever weakens hookweir's promises.
func (s Servers) Survey(ctx context.Context, log *slog.Logger) (Facts, error) {
	nc, err := s.await(ctx, log)
	if err != nil {
		return Facts{}, err
	}
	defer nc.Close()
	if err := checkJetStream(ctx, nc); err != nil {
		return Facts{}, err
	}
	if version := nc.ConnectedServerVersion(); semver.Compare("v"+version, "v"+testedVersion) < 0 {
		log.Warn("the NATS server is older than any that hookweir was tested on: upgrade it", "version", version, "tested", testedVersion)
	}
	if _, err := nc.TLSConnectionState(); err != nil && !onLoopback(nc.ConnectedAddr()) {
		log.Warn("the NATS servers do not use TLS, so events and secrets cross the network in the clear")
	}
	checkSync(ctx, nc, log)

	facts := Facts{Replicas: 1, Open: !nc.AuthRequired()}
	if nc.ConnectedClusterName() != "" { // not a count of the servers, of which some may be down just now
		facts.Replicas = replicas
	}
	return facts, nil
}

func (s Servers) await(ctx context.Context, log *slog.Logger) (*nats.Conn, error) {
	for deadline, first := time.Now().Add(startWait), true; ; first = false {
		nc, err := s.Connect(nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		_, network := errors.AsType[net.Error](err)
		if !network && !errors.Is(err, nats.ErrNoServers) || time.Now().After(deadline) {
			return nc, err
		}
		if first {
			log.Warn("waiting for NATS", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// checkJetStream fails only on a definite no: a cluster without a leader is waited for later.
func checkJetStream(ctx context.Context, nc *nats.Conn) error {
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, gatherFor)
	defer cancel()
	if _, err := js.AccountInfo(ctx); errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return fmt.Errorf("the router's NATS account needs JetStream: %w", err)
	}
	return nil
}

func onLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return net.ParseIP(host).IsLoopback()
}
