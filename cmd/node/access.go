package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// AccessOptions are the settings for keys and TLS.
type AccessOptions struct {
	TLSCert   string   `split_words:"true" desc:"a PEM certificate chain for NATS and HTTP, required beyond loopback; renewals are picked up"`
	TLSKey    string   `split_words:"true" desc:"the certificate's private key"`
	Advertise []string `desc:"the [tls://]HOST[:PORT] of NATS that goes into new keys' URLs (default: the certificate's name, or the servers of --nats)"`
}

// door is how clients come in through NATS.
type door struct {
	certificate *access.Certificate // nil without TLS
	address     string              // for new keys' URLs
	keeper      *access.Keeper
	// cut closes the connections of secrets that have ended. It is nil where
	// NATS admits users of its own.
	cut func(context.Context) error
}

func (n *Node) loadCertificate() (err error) {
	switch {
	case n.TLSCert == "" && n.TLSKey == "":
	case n.TLSCert == "" || n.TLSKey == "":
		return errors.New("--tls-cert and --tls-key go together")
	default:
		n.door.certificate, err = access.LoadCertificate(n.TLSCert, n.TLSKey, n.Log)
	}
	return err
}

// advertise settles the address in new keys' URLs. An advertised host without a
// port has that of the first server.
func (n *Node) advertise(servers ...*url.URL) error {
	if len(n.Advertise) > 0 {
		port := servers[0].Port()
		var err error
		if servers, err = parseServers(n.Advertise, port); err != nil {
			return fmt.Errorf("--advertise: %w", err)
		}
	}
	n.door.address = joinServers(servers)
	return nil
}

// parseServers reads a list of [scheme://][user@]host[:port].
func parseServers(list []string, defaultPort string) ([]*url.URL, error) {
	var servers []*url.URL
	for _, text := range list {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		server, err := url.Parse(text)
		if err != nil || server.Hostname() == "" { // the parser's message would repeat a password
			return nil, errors.New("an address must look like nats://host:port, with any special character in a password percent-encoded")
		}
		if server.Port() == "" {
			server.Host = net.JoinHostPort(server.Hostname(), defaultPort)
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// joinServers lists servers without their credentials.
func joinServers(servers []*url.URL) string {
	var list []string
	for _, server := range servers {
		list = append(list, server.Scheme+"://"+server.Host)
	}
	return strings.Join(list, ",")
}

// loadKeys comes early, since clients that reconnect are waiting for it.
func (n *Node) loadKeys(ctx context.Context) (err error) {
	n.door.keeper, err = n.keys.Keep(ctx, access.Options{
		Store: n.store, Address: n.door.address, Log: n.Log,
		Record: func(ctx context.Context, e *schema.Event) error { return n.Router.Notice(ctx, e, schema.Outcome{}) },
	})
	if err != nil {
		return err
	}
	n.run("following the keys", n.door.keeper.Follow)
	if n.door.cut != nil {
		n.run("cutting off ended keys", func(ctx context.Context) error { return n.keys.Enforce(ctx, n.door.cut) })
	}
	return nil
}

func (n *Node) startAccess(context.Context) error {
	keeper := n.door.keeper
	n.alone("key records", keeper.RecordLeftovers)
	verbs.Handle(&n.verbs, api.CreateKey, keeper.Create)
	verbs.Handle(&n.verbs, api.ListKeys, keeper.List)
	verbs.Handle(&n.verbs, api.RotateKey, keeper.Rotate)
	verbs.Handle(&n.verbs, api.RevokeKey, keeper.Revoke)
	return nil
}
