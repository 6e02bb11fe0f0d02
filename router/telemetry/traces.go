package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/hookweir/hookweir/router"
	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
)

// The attributes of spans.
const (
	eventKey    attribute.Key = "hookweir.event"
	agentKey    attribute.Key = "hookweir.agent"
	callerKey   attribute.Key = "hookweir.caller"
	decisionKey attribute.Key = "hookweir.decision"
	codeKey     attribute.Key = "hookweir.code"
	hookKey     attribute.Key = "hookweir.hook"
	revisionKey attribute.Key = "hookweir.revision"
	reportedKey attribute.Key = "hookweir.reported"
	actionKey   attribute.Key = "hookweir.action"
	shadowKey   attribute.Key = "hookweir.shadow"
	sequenceKey attribute.Key = "hookweir.sequence"
)

var w3c propagation.TraceContext

// exporterSetting returns a variable of the OTLP exporter, of which the one for traces wins.
func exporterSetting(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

func (t *Telemetry) startTracing(ctx context.Context, version string) error {
	endpoint := exporterSetting("ENDPOINT")
	if endpoint == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return nil
	}
	// A machine's variables may be meant for other programs, and are no reason to stop answering.
	// The exporter would pass over an endpoint that it cannot read, and send to its default.
	if address, err := url.Parse(endpoint); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		t.log.Error("tracing is off: OTEL_EXPORTER_OTLP_ENDPOINT must look like http://collector:4318")
		return nil //nolint:nilerr // see above
	}
	if exporterSetting("PROTOCOL") == "grpc" {
		t.log.Error("tracing is off: OTEL_EXPORTER_OTLP_PROTOCOL is grpc, and hookweir sends http/protobuf, usually to port 4318")
		return nil
	}
	seldom := rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		seldom.Do(func() { t.log.Warn("tracing has trouble", "error", err) })
	}))
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return fmt.Errorf("starting the OTLP exporter: %w", err)
	}
	service := resource.NewSchemaless(attribute.String("service.name", schema.RouterName), attribute.String("service.version", version))
	service, _ = resource.Merge(service, resource.Environment()) // only schemas conflict
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))
	t.tracer, t.flush = provider.Tracer(schema.RouterName), provider.Shutdown
	return nil
}

// continued returns a context that holds the span from which an event was sent.
func continued(ctx context.Context, e *schema.Event) context.Context {
	return w3c.Extract(ctx, propagation.MapCarrier{"traceparent": e.Traceparent, "tracestate": e.Extensions["tracestate"].Text()})
}

// Begin starts an event's span. Its parent is the event's traceparent, or else the request's.
func (t *Telemetry) Begin(req router.Request, e *schema.Event, received time.Time) context.Context {
	if t.tracer == nil {
		return context.Background()
	}
	event := eventLabel(e.Name)
	attributes := []attribute.KeyValue{eventKey.String(event), agentKey.String(req.Agent), callerKey.String(req.Caller.Key)}
	parent := continued(w3c.Extract(context.Background(), propagation.HeaderCarrier(req.Header)), e)
	ctx, _ := t.tracer.Start(parent, "answer "+event, trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(received), trace.WithAttributes(attributes...))
	return ctx
}

func endAnswer(span trace.Span, a router.Answer) {
	span.SetAttributes(revisionKey.Int64(int64(a.Revision)), reportedKey.Bool(a.Reported))
	if slices.ContainsFunc(a.Steps, func(step schema.Step) bool { return step.Hook == a.Hook }) { // not one that the agent named
		span.SetAttributes(hookKey.String(a.Hook))
	}
	end(span, a.Decision, a.Code)
}

// end leaves out every reason and error text, since those may quote the event.
func end(span trace.Span, decision schema.Decision, code schema.Code) {
	if decision != "" {
		span.SetAttributes(decisionKey.String(known(decision, schema.Decisions)))
	}
	if code != "" {
		span.SetAttributes(codeKey.String(known(code, schema.Codes)))
		span.SetStatus(codes.Error, known(code, schema.Codes))
	}
	span.End()
}

// Hooks gives each call of a hook a span, which is the traceparent that the hook sees.
func (t *Telemetry) Hooks(actions chain.Actions) chain.Actions {
	if t.tracer == nil {
		return actions
	}
	return func(h *config.Hook) (schema.Handler, error) {
		handle, err := actions(h)
		name, kind := "hook "+h.Name, trace.SpanKindClient
		if h.Instant() {
			kind = trace.SpanKindInternal
		}
		options := []trace.SpanStartOption{trace.WithSpanKind(kind), trace.WithAttributes(hookKey.String(h.Name), actionKey.String(h.Action()), shadowKey.Bool(h.Shadow))}
		return func(ctx context.Context, e *schema.Event) (schema.Verdict, error) {
			ctx, span := t.tracer.Start(ctx, name, options...)
			sent, carrier := *e, propagation.MapCarrier{}
			w3c.Inject(ctx, carrier)
			sent.Traceparent = carrier.Get("traceparent")
			verdict, err := handle.Call(ctx, &sent)
			if err != nil {
				end(span, "", schema.FaultOf(err).Code)
			} else {
				end(span, cmp.Or(verdict.Decision, schema.Allow), "")
			}
			return verdict, err
		}, err
	}
}

// Observer gives each delivery a span in the agent's trace. The record stays as
// it was signed, so the span travels in the context.
func (t *Telemetry) Observer(name string, observe schema.Observer) schema.Observer {
	if t.tracer == nil {
		return observe
	}
	return func(ctx context.Context, r *schema.Record) error {
		ctx, span := t.tracer.Start(continued(ctx, &r.Event), "observe "+name, trace.WithSpanKind(trace.SpanKindConsumer),
			trace.WithAttributes(eventKey.String(eventLabel(r.Name)), agentKey.String(r.Agent), sequenceKey.Int64(int64(r.Sequence))))
		var code schema.Code
		err := observe(ctx, r)
		if err != nil {
			code = schema.FaultOf(err).Code
		}
		end(span, "", code)
		return err
	}
}
