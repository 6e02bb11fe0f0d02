// Package nodetest starts a real router for a test.
package nodetest

import (
	"context"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

// Patience is how long tests wait for what must happen, on however busy a machine.
const Patience = 30 * time.Second

// Router is a router on free ports that stops with its test.
type Router struct {
	*node.Node
	DataDir string
	t       testing.TB
}

// Start starts a router that follows a file with the given config, or no file
// if that is empty.
func Start(t testing.TB, config string, adjust ...func(*node.Options)) *Router {
	t.Helper()
	dir := t.TempDir()
	options := node.Scratch(filepath.Join(dir, "data"))
	options.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if config != "" {
		options.Config = filepath.Join(dir, "hookweir.yaml")
		require.NoError(t, os.WriteFile(options.Config, []byte(config), 0o600))
	}
	for _, change := range adjust {
		change(&options)
	}
	r := &Router{DataDir: options.Data, t: t}
	r.start(options)
	t.Cleanup(func() { r.Stop() })
	return r
}

func (r *Router) start(options node.Options) {
	r.t.Helper()
	started, err := node.Start(r.t.Context(), options)
	require.NoError(r.t, err)
	r.Node = started
}

// Restart stops the router, unless it has stopped, and starts it again on the
// same data and ports.
func (r *Router) Restart() {
	r.t.Helper()
	r.Stop()
	options := r.Options
	options.Listen, options.HTTP = r.host(r.AdminURL), r.host(r.HTTPURL)
	r.start(options)
}

func (r *Router) host(address string) string {
	parsed, err := url.Parse(address)
	require.NoError(r.t, err)
	return parsed.Host
}

// Dial returns a connection that closes with the test.
func Dial(t testing.TB, url string) *bus.Conn {
	t.Helper()
	conn, err := bus.Dial(bus.Address{URL: url}, nil)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// Admin returns a new connection with the local admin key.
func (r *Router) Admin() *bus.Conn { return Dial(r.t, r.AdminURL) }

// Agent returns a new connection with the local agent key.
func (r *Router) Agent() *bus.Conn { return Dial(r.t, r.AgentURL) }

// Event returns an event with a fresh id.
func Event(name schema.Name, data schema.JSON) *schema.Event {
	return &schema.Event{ID: schema.NewID(), Source: "/test", Name: name, Timeout: Patience, Data: data}
}

// Send publishes an event as an agent would, and returns the outcome.
func Send(ctx context.Context, conn *bus.Conn, agent string, e *schema.Event) (schema.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	reply, err := conn.RequestMsgWithContext(ctx, schema.NewMessage(schema.AgentSubject(conn.Key, agent, e.Name), e.Encode()))
	if err != nil {
		return schema.Outcome{}, err
	}
	return schema.ParseOutcome(reply.Data, e.ID)
}

// Emit is [Send] with the local agent key, on a connection of its own.
func (r *Router) Emit(agent string, e *schema.Event) schema.Outcome {
	r.t.Helper()
	conn := r.Agent()
	defer conn.Close()
	outcome, err := Send(r.t.Context(), conn, agent, e)
	require.NoError(r.t, err)
	return outcome
}

// Records returns the journal's records of the events that match one of the
// globs, or all of them.
func (r *Router) Records(events ...string) []*schema.Record {
	r.t.Helper()
	conn := r.Admin()
	defer conn.Close()
	var all []*schema.Record
	for page, err := range api.Pages(r.t.Context(), conn, api.Query{Filter: api.Filter{Events: events}}) {
		require.NoError(r.t, err)
		require.Nil(r.t, page.Hole)
		for _, line := range page.Records {
			record, err := schema.ParseRecord([]byte(line))
			require.NoError(r.t, err)
			all = append(all, record)
		}
	}
	return all
}

// AwaitRecords waits until the journal holds at least count records of those events.
func (r *Router) AwaitRecords(count int, events ...string) []*schema.Record {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), Patience)
	defer cancel()
	for {
		next := r.Journal.Tip().Record
		if found := r.Records(events...); len(found) >= count {
			return found
		}
		_, err := r.Journal.Wait(ctx, next)
		require.NoError(r.t, err, "waiting for %d records of %s", count, strings.Join(events, ", "))
	}
}
