// Package telemetry is a router's Prometheus metrics, OpenTelemetry traces and
// probes. No label and no span holds a text that a caller chose freely.
package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookweir/hookweir/router"
	"github.com/hookweir/hookweir/schema"
)

// Telemetry is a [router.Watcher].
type Telemetry struct {
	*metrics
	registry *prometheus.Registry
	log      *slog.Logger
	tracer   trace.Tracer // nil while tracing is off
	flush    func(context.Context) error
}

// Start makes the metrics, and turns tracing on if the OTEL_ variables name an endpoint.
func Start(ctx context.Context, version string, log *slog.Logger) (*Telemetry, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	t := &Telemetry{metrics: newMetrics(registry, version), registry: registry, log: log}
	return t, t.startTracing(ctx, version)
}

// Stop sends the spans that are left.
func (t *Telemetry) Stop() {
	if t.tracer == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if err := t.flush(ctx); err != nil {
		t.log.Warn("the last spans were not sent", "error", err)
	}
}

// Metrics returns the handler of /metrics. Scrapes that overlap are few, since each asks the store.
func (t *Telemetry) Metrics() http.Handler {
	return promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// Answered counts an answer, and ends its span.
func (t *Telemetry) Answered(ctx context.Context, a router.Answer) {
	t.countAnswer(a)
	if t.tracer != nil {
		endAnswer(trace.SpanFromContext(ctx), a)
	}
}

// other stands for any value that is not one of ours.
const other = "other"

// eventLabel gives all custom events one name.
func eventLabel(name schema.Name) string {
	if spec := name.Spec(); spec != nil {
		return string(spec.Name)
	}
	return other
}

// known guards against the codes that an agent reports, which are its own words.
func known[T ~string](value T, all []T) string {
	if value == "" || slices.Contains(all, value) {
		return string(value)
	}
	return other
}
