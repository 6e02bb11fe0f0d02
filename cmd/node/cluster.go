package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/router/cluster"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// ClusterOptions are the settings for a NATS cluster of the user's own.
type ClusterOptions struct {
	NATS               string `desc:"run on these NATS servers, not an embedded one: nats://[USER:PASSWORD@ or TOKEN@]HOST:PORT,..."`
	NATSCreds          string `split_words:"true" desc:"a NATS credentials file"`
	NATSNkey           string `split_words:"true" desc:"a file with the seed of a NATS user's nkey"`
	NATSCa             string `split_words:"true" desc:"a PEM file with the authority that signed the NATS servers' certificates"`
	NATSCert           string `split_words:"true" desc:"a client certificate for NATS"`
	NATSKey            string `split_words:"true" desc:"the client certificate's private key"`
	NATSHandshakeFirst bool   `split_words:"true" desc:"begin with TLS, for servers that set handshake_first"`
	Replicas           int    `desc:"the copies of each stream (default: 3 on a cluster, 1 on a single server)"`
	CalloutKey         string `split_words:"true" desc:"a file with the seed that admits hookweir's keys by auth callout; or set HOOKWEIR_CALLOUT_SEED"`
	CalloutSeed        string `split_words:"true"` // no flag, since any user can read a command line
}

const (
	maxReplicas = 5
	// clusterPatience is how long a start that timed out is tried again.
	clusterPatience = 30 * time.Second
)

// join runs the router on servers that are not its own.
func (n *Node) join(ctx context.Context) error {
	if n.Replicas < 0 || n.Replicas > maxReplicas {
		return fmt.Errorf("--replicas must be from 1 to %d", maxReplicas)
	}
	urls, err := parseServers(strings.Split(strings.Trim(n.NATS, ", "), ","), "4222")
	if err != nil {
		return fmt.Errorf("--nats: %w", err)
	}
	issuer, err := n.issuer()
	if err != nil {
		return err
	}
	files, err := n.credentials()
	if err != nil {
		return err
	}
	if err := n.advertise(urls...); err != nil {
		return err
	}
	servers := cluster.Servers{URL: n.NATS, Credentials: files}
	facts, err := servers.Survey(ctx, n.Log)
	if err != nil {
		return fmt.Errorf("connecting to NATS at %s: %w", joinServers(urls), err)
	}
	replicas := cmp.Or(n.Replicas, facts.Replicas)
	n.connect = func(options ...nats.Option) (*nats.Conn, error) {
		nc, err := servers.Connect(options...)
		if err == nil && replicas > 1 {
			go cluster.KeepToMajority(nc, replicas, n.Log)
		}
		return nc, err
	}
	if err := n.openStore(replicas); err != nil {
		return err
	}
	if issuer != nil {
		return n.admitByCallout(ctx, issuer, urls, files)
	}
	return n.trustCluster(ctx, facts, urls, files)
}

// issuer returns nil if the cluster is to admit its own users.
func (n *Node) issuer() (*cluster.Issuer, error) {
	switch {
	case n.CalloutKey != "" && n.CalloutSeed != "":
		return nil, errors.New("give --callout-key or HOOKWEIR_CALLOUT_SEED, not both")
	case n.CalloutSeed != "":
		return cluster.ParseIssuer([]byte(n.CalloutSeed))
	case n.CalloutKey == "":
		return nil, nil
	}
	text, err := os.ReadFile(n.CalloutKey)
	if err != nil { // not with the name, which may be a seed given in the wrong place
		return nil, fmt.Errorf("reading the file that --callout-key names: %w", errors.Unwrap(err))
	}
	return cluster.ParseIssuer(text)
}

// credentials have absolute paths, since the local URL files name them too.
func (n *Node) credentials() (c bus.Credentials, err error) {
	c = bus.Credentials{Creds: n.NATSCreds, Nkey: n.NATSNkey, CA: n.NATSCa, Cert: n.NATSCert, CertKey: n.NATSKey, TLSFirst: n.NATSHandshakeFirst}
	if (c.Cert == "") != (c.CertKey == "") {
		return c, errors.New("--nats-cert and --nats-key go together")
	}
	for _, file := range []*string{&c.Creds, &c.Nkey, &c.CA, &c.Cert, &c.CertKey} {
		if *file != "" && err == nil {
			*file, err = filepath.Abs(*file)
		}
	}
	return c, err
}

// admitByCallout makes keys and roles mean on the cluster what they do on the embedded server.
func (n *Node) admitByCallout(ctx context.Context, issuer *cluster.Issuer, urls []*url.URL, files bus.Credentials) (err error) {
	if n.keys, err = access.OpenShared(n.Data, []byte(issuer.Seed)); err != nil {
		return err
	}
	n.keys.Gate = access.GateCallout
	nc, err := n.dial("callout")
	if err != nil {
		return err
	}
	n.door.cut = func(ctx context.Context) error { return cluster.Cut(ctx, nc, n.keys) }
	if err := n.loadKeys(ctx); err != nil {
		return err
	}
	callout := &cluster.Callout{Issuer: issuer, Keys: n.keys, Log: n.Log}
	posts, err := cluster.Servers{URL: n.NATS, Credentials: files}.Posts(append(bus.Resilient(n.Log), nats.Name("hookweir callout post"))...)
	for _, post := range posts {
		n.onStop(post.Close)
	}
	if err != nil {
		return err
	}
	stop, err := callout.Serve(ctx, nc, posts...)
	if err != nil {
		return err
	}
	n.onStop(stop)
	files.Creds, files.Nkey = "", "" // the local keys need only what TLS does
	n.useLocalKeys(joinServers(urls), files)
	return callout.Check(ctx, cluster.Servers{URL: n.AdminURL, Credentials: files})
}

// trustCluster leaves it to the cluster to say who a caller is.
func (n *Node) trustCluster(ctx context.Context, facts cluster.Facts, urls []*url.URL, files bus.Credentials) (err error) {
	if n.keys, err = access.Open(n.Data); err != nil {
		return err
	}
	n.keys.Gate = access.GateForeign
	if facts.Open {
		n.Log.Warn("the NATS servers let anybody in, and whoever reaches them is an admin: set them up as in deploy/nats")
		n.useLocalKeys(joinServers(urls), files)
		return n.loadKeys(ctx)
	}
	n.Log.Warn("without --callout-key, NATS admits its own users and not hookweir's keys: its permissions must hold each user to hooks.agent.USER.> and hooks.api.USER.>")
	if _, isUser := urls[0].User.Password(); isUser {
		n.keys.TrustAsAdmin(urls[0].User.Username())
	}
	// The only credentials at hand are the router's own.
	as := func(role api.Role) string {
		var list []string
		for _, server := range urls {
			list = append(list, (&url.URL{Scheme: server.Scheme, User: server.User, Host: server.Host, RawQuery: files.Query(string(role))}).String())
		}
		return strings.Join(list, ",")
	}
	n.AdminURL, n.AgentURL = as(api.RoleAdmin), as(api.RoleAgent)
	return n.loadKeys(ctx)
}
