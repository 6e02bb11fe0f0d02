package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookweir/hookweir/cmd/internal/version"
	"github.com/hookweir/hookweir/router/telemetry"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// TelemetryOptions are the settings for probes and metrics. Traces are set up by the OTEL_ variables.
type TelemetryOptions struct {
	Monitor string `desc:"also serve /healthz, /readyz and /metrics at this address, with no key and no TLS (default: off)"`
}

type monitor struct {
	*telemetry.Telemetry
	readiness         telemetry.Readiness
	url               string
	serving, draining atomic.Bool
}

// MonitorURL returns where --monitor listens, if it was given.
func (n *Node) MonitorURL() string { return n.monitor.url }

func (n *Node) startTelemetry(ctx context.Context) (err error) {
	m := &n.monitor
	if m.Telemetry, err = telemetry.Start(ctx, version.String(), n.Log); err != nil {
		return err
	}
	n.onStop(m.Stop)
	n.Router.Watcher, n.Router.Quotas.Refused, m.readiness.Check = m.Telemetry, m.OverQuota, n.ready
	n.Journal.Watch(m.Written)
	n.configured = append(n.configured, m.Configure)
	m.Read(n.gauges())

	metrics := m.Metrics()
	m.route(&n.routes, n.forAuditors(metrics))
	if n.Monitor == "" {
		return nil
	}
	// This listener outlasts the other, so it can say that the router is draining.
	listener, err := net.Listen("tcp", n.Monitor)
	if err != nil {
		return fmt.Errorf("--monitor: %w", err)
	}
	m.url = "http://" + listener.Addr().String()
	routes := http.NewServeMux()
	m.route(routes, metrics)
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	go server.Serve(listener) //nolint:errcheck // it returns only on shutdown
	n.onStop(func() { server.Close() })
	return nil
}

func (m *monitor) route(routes *http.ServeMux, metrics http.Handler) {
	routes.HandleFunc("GET /healthz", telemetry.Healthy)
	routes.Handle("GET /readyz", &m.readiness)
	routes.Handle("GET /metrics", metrics)
}

func (n *Node) forAuditors(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		const need = `/metrics needs an auditor's key, as "Authorization: Bearer SECRET", or else serve --monitor`
		switch caller, known := n.keys.Authenticate(strings.TrimSpace(secret)); {
		case !known:
			w.Header().Set("WWW-Authenticate", `Bearer realm="hookweir"`)
			http.Error(w, need, http.StatusUnauthorized)
		case !caller.Has(api.RoleAuditor):
			http.Error(w, need, http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

// markServing comes once the config is loaded and the listeners are open.
func (n *Node) markServing(context.Context) error {
	n.monitor.serving.Store(true)
	n.onStop(func() { n.monitor.draining.Store(true) })
	return nil
}

// ready says why an event could not be answered and recorded now.
func (n *Node) ready(ctx context.Context) error {
	switch {
	case !n.monitor.serving.Load():
		return errors.New("the router is starting")
	case n.monitor.draining.Load():
		return errors.New("the router is draining")
	case !n.events.IsConnected() || !n.bulk.IsConnected():
		return errors.New("the router is not connected to NATS")
	}
	if err := n.diskReady(); err != nil {
		return err
	}
	// The cause names paths, and a probe needs no key. The server has logged it.
	if n.broker != nil && n.broker.Sound(schema.JournalStream) != nil {
		return errors.New("the journal is frozen by an error of the disk: see the log")
	}
	return n.Journal.Writable(ctx)
}
