package node

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/router/broker"
	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/router/lease"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func (n *Node) startBus(ctx context.Context) error {
	if err := n.loadCertificate(); err != nil {
		return err
	}
	if _, err := access.ListenAddress(n.HTTP, n.door.certificate.Config()); err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	if n.NATS != "" {
		return n.join(ctx)
	}
	if n.ClusterOptions != (ClusterOptions{}) {
		return errors.New("--replicas, --callout-key and the --nats-… settings need --nats")
	}
	if err := n.embed(); err != nil {
		return err
	}
	return n.loadKeys(ctx)
}

// embed starts a NATS server in this process.
func (n *Node) embed() (err error) {
	if n.keys, err = access.Open(n.Data); err != nil {
		return err
	}
	b, err := broker.Start(broker.Options{DataDir: n.Data, Listen: n.Listen, TLS: n.door.certificate.Config(), Keys: n.keys, Log: n.Log})
	if err != nil {
		return err
	}
	n.onStop(b.Stop)
	n.broker, n.connect, n.door.cut = b, b.Connect, b.Cut
	if err := n.advertise(&url.URL{Scheme: "nats", Host: n.door.certificate.Address(b.Address())}); err != nil {
		return err
	}
	local := b.Address()
	if n.door.certificate != nil {
		if local, err = b.OpenDoor(n.keys.SavedAddress()); err != nil {
			return err
		}
	}
	n.useLocalKeys(local, bus.Credentials{})
	return n.openStore(1)
}

func (n *Node) useLocalKeys(address string, files bus.Credentials) {
	n.AdminURL, n.AgentURL = n.keys.LocalURL(api.RoleAdmin, address), n.keys.LocalURL(api.RoleAgent, address)
	if query := files.Query(""); query != "" {
		withQuery := func(list string) string { return strings.ReplaceAll(list, ",", "?"+query+",") + "?" + query }
		n.AdminURL, n.AgentURL = withQuery(n.AdminURL), withQuery(n.AgentURL)
	}
}

func (n *Node) openStore(replicas int) (err error) {
	if n.bulk, err = n.dial("bulk"); err != nil {
		return err
	}
	js, err := jetstream.New(n.bulk)
	n.store = &store.Store{JS: js, Replicas: replicas, Sole: n.broker != nil}
	return err
}

// dial opens a connection of the router's own, which is flushed and closed when the node stops.
func (n *Node) dial(purpose string) (*nats.Conn, error) {
	nc, err := n.connect(append(bus.Resilient(n.Log), nats.Name("hookweir "+purpose), nats.CustomInboxPrefix(schema.InboxPrefix+schema.RouterName),
		nats.SyncQueueLen(journal.PageMessages+1), // every read allocates this queue, and the default takes 512 KiB
	)...)
	if err != nil {
		return nil, err
	}
	n.onStop(func() {
		_ = nc.FlushTimeout(2 * time.Second) // with the server gone, there is nobody to flush to
		nc.Close()
	})
	return nc, nil
}

// alone is [Node.run] for work that one router does for all.
func (n *Node) alone(name string, work func(context.Context) error) {
	turn := lease.New(n.store, name)
	n.run(name, func(ctx context.Context) error {
		return turn.Do(ctx, func(ctx context.Context) error {
			if n.NATS != "" {
				n.Log.Info("this router takes on a job for all", "job", name)
			}
			return work(ctx)
		})
	})
}

// announce writes the URL files last, so that whoever finds one is answered.
func (n *Node) announce(context.Context) error {
	n.Log.Info("hookweir is ready", "nats", n.door.address, "http", n.HTTPURL, "data", n.Data)
	return n.keys.SaveURLs(n.AdminURL, n.AgentURL)
}
