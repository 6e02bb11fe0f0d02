package node_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/router/cluster"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func TestAClusterWithTLS(t *testing.T) {
	t.Parallel()
	certificate := nodetest.WriteCertificate(t, t.TempDir(), "127.0.0.1")
	c := nodetest.StartCluster(t, func(c *nodetest.Cluster) {
		c.Options.NATSCa = certificate.Cert
		for _, n := range c.Nodes {
			n.Config = filepath.Join(filepath.Dir(n.Config), "node-tls.conf")
			n.Env["NATS_TLS_CERT"], n.Env["NATS_TLS_KEY"], n.Env["NATS_TLS_CA"] = "'"+certificate.Cert+"'", "'"+certificate.Key+"'", "'"+certificate.Cert+"'"
		}
	})
	r := nodetest.Start(t, "", c.Join)
	assert.Equal(t, schema.Allow, send(t, r.Agent(), "shop").Decision, "agent.url names the authority")
	conn, err := bus.Dial(bus.Address{URL: r.Key("laptop", api.RoleAgent), CA: certificate.Cert}, nil)
	require.NoError(t, err)
	defer conn.Close()
	assert.True(t, conn.TLSRequired())
	assert.Equal(t, schema.Allow, send(t, conn, "laptop").Decision)
}

func TestAccessOnACluster(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t)
	other := nodetest.Start(t, "", c.Join)
	r := nodetest.Start(t, guardedByService, c.Join)
	testAccess(t, r)

	t.Run("an admin does not overhear secrets", func(t *testing.T) {
		admin := r.Admin()
		heard, err := admin.SubscribeSync("$SYS.>")
		require.NoError(t, err)
		send(t, admin, "x")
		require.NoError(t, admitted(r.AgentURL))
		send(t, admin, "x")
		for msg, err := heard.NextMsg(0); err == nil; msg, err = heard.NextMsg(0) {
			assert.NotEqual(t, "$SYS.REQ.USER.AUTH", msg.Subject)
		}
	})
	t.Run("an observer cannot act for another through a reply", func(t *testing.T) { testSteeredReplies(t, r) })
	t.Run("a key outlives the router that made it", func(t *testing.T) {
		url := r.Key("orphan", api.RoleAgent)
		r.Stop()
		assert.Equal(t, schema.Allow, send(t, nodetest.Dial(t, url), "orphan").Decision)
	})
	t.Run("a wrong issuer is found at start", func(t *testing.T) {
		other.Stop()
		wrong, err := cluster.NewIssuer()
		require.NoError(t, err)
		options := other.Options
		options.CalloutSeed = wrong.Seed
		_, err = node.Start(t.Context(), options)
		assert.ErrorContains(t, err, "must name the issuer "+wrong.Public)
	})
}

// On a cluster, observers share an account, in which other keys' subjects exist.
func testSteeredReplies(t *testing.T, r *nodetest.Router) {
	admin, sly := r.Admin(), nodetest.Dial(t, r.Key("sly", api.RoleObserver))
	for conn, name := range map[*bus.Conn]string{admin: "victim", sly: "sly"} {
		sure(api.RegisterObserver.Call(t.Context(), conn, api.Registration{Name: name}))
	}
	for _, target := range []string{"hooks.api.admin.keys.revoke", api.ObserverPrefix + ".CONSUMER.MSG.NEXT.HOOKS.victim"} {
		// A consumer's info has a "name", which is all that keys.revoke asks for.
		require.NoError(t, sly.PublishRequest(api.ObserverPrefix+".CONSUMER.INFO.HOOKS.sly", target, nil))
		require.NoError(t, sly.PublishRequest(api.ObserverPrefix+".CONSUMER.MSG.NEXT.HOOKS.sly", target, []byte(`{"batch":1,"no_wait":true}`)))
		require.NoError(t, sly.PublishRequest(schema.APISubject("sly", "whoami"), target, []byte("{}")))
	}
	// NATS keeps those replies in the observers' account. If one got out, a router would see this.
	require.NoError(t, admin.Publish("hooks.api.admin.keys.revoke", []byte(`{"name":"sly"}`)))
	r.Key("afterwards", api.RoleAgent)

	for _, key := range sure(api.ListKeys.Call(t.Context(), admin, api.None{})) {
		assert.True(t, key.Name != "sly" || key.Revoked.IsZero())
	}
	victim := sure(sure(jetstream.New(admin.Conn)).Consumer(t.Context(), schema.FeedStream, "victim"))
	assert.Zero(t, victim.CachedInfo().Delivered.Consumer)
}

func TestRoutersStartTogetherAndSurviveALostLeader(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t)
	routers := make([]*node.Node, 3)
	var starts sync.WaitGroup
	for i := range routers {
		options := node.Scratch(t.TempDir())
		c.Join(&options)
		starts.Go(func() {
			var err error
			if routers[i], err = node.Start(t.Context(), options); assert.NoError(t, err) {
				t.Cleanup(routers[i].Stop)
			}
		})
	}
	starts.Wait()
	require.False(t, t.Failed())

	saved, err := os.ReadFile(filepath.Join(routers[1].Data, bus.AdminURLFile))
	require.NoError(t, err)
	admin := nodetest.Dial(t, strings.TrimSpace(string(saved)))
	js, err := jetstream.New(admin.Conn)
	require.NoError(t, err)
	streams := js.ListStreams(t.Context())
	for stream := range streams.Info() {
		assert.Equal(t, 3, stream.Config.Replicas, stream.Config.Name)
	}
	require.NoError(t, streams.Err())

	// Whatever was allowed, before or after each fault, must reach the feed.
	agent, allowed := nodetest.Dial(t, routers[2].AgentURL), map[string]bool{}
	allow := func(count int) {
		began, goal := time.Now(), len(allowed)+count
		eventually(t, func() bool {
			e := nodetest.Event(schema.EventSessionStart, "{}")
			e.Timeout = time.Second
			ctx, cancel := context.WithTimeout(t.Context(), e.Timeout)
			defer cancel()
			if outcome, err := nodetest.Send(ctx, agent, "shop", e); err == nil && outcome.Decision == schema.Allow {
				allowed[e.ID] = true
			}
			return len(allowed) == goal
		}, "events are allowed")
		t.Logf("%d allowed in %v", count, time.Since(began))
	}
	allow(10)
	c.Leader(schema.JournalStream).Kill()
	allow(1)
	for _, r := range routers[:2] {
		allow(10)
		r.Stop()
	}
	allow(10)

	next := uint64(1)
	eventually(t, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		feed, err := js.Stream(ctx, schema.FeedStream)
		for ; err == nil; next++ {
			var msg *jetstream.RawStreamMsg
			if msg, err = feed.GetMsg(ctx, next); err != nil {
				break
			}
			if record, err := schema.ParseRecord(msg.Data); assert.NoError(t, err) {
				assert.Equal(t, next, record.Sequence)
				delete(allowed, record.ID)
			}
		}
		return len(allowed) == 0
	}, "the feed holds every event that was allowed")
}
