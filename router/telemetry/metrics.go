package telemetry

import (
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hookweir/hookweir/router"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/journal"
	"github.com/hookweir/hookweir/router/quota"
	"github.com/hookweir/hookweir/schema"
)

const prefix = "hookweir_"

var seconds = []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}

// hookCodes are the ways in which a hook fails.
var hookCodes = []schema.Code{
	schema.CodeHookTimeout, schema.CodeHookUnavailable, schema.CodeHookFailed, schema.CodeInvalidVerdict, schema.CodeMissingInputs, schema.CodeOverloaded,
}

// metrics are those that a router counts as it works.
type metrics struct {
	outcomes, hookVerdicts, hookFailures       *prometheus.CounterVec
	quotaRefusals                              *prometheus.CounterVec
	answerTime, hookTime                       *prometheus.HistogramVec
	writeTime                                  prometheus.Observer
	writeFailures, recordsWritten, journalSize prometheus.Counter
	hooks                                      sync.Map // *hookMetrics by name, which spares a search by labels
}

type hookMetrics struct {
	time   prometheus.Observer
	allows prometheus.Counter
}

func newMetrics(registry prometheus.Registerer, version string) *metrics {
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	timer := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: seconds}, labels)
	}
	with.NewGauge(prometheus.GaugeOpts{Name: prefix + "build_info", Help: "1, with the router's version.", ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	quotaRefusals := counter("quota_refusals_total", "Events refused because their key was over a quota.", "quota")
	for _, limit := range []quota.Limit{quota.Events, quota.Bytes, quota.Disk} {
		quotaRefusals.WithLabelValues(string(limit))
	}
	return &metrics{
		quotaRefusals: quotaRefusals,

		outcomes:     counter("outcomes_total", "Answers to events.", "event", "decision", "code", "reported"),
		answerTime:   timer("answer_duration_seconds", "The time from an event's receipt to its answer.", "event"),
		hookVerdicts: counter("hook_verdicts_total", "Verdicts that hooks gave, shadow hooks too.", "hook", "decision"),
		hookFailures: counter("hook_failures_total", "Calls of hooks that failed, skipped ones too.", "hook", "code"),
		hookTime:     timer("hook_duration_seconds", "The time that a hook took.", "hook"),

		writeTime:      timer("journal_write_duration_seconds", "The time that a write took to be synced or to fail.").WithLabelValues(),
		writeFailures:  counter("journal_write_failures_total", "Writes that the journal did not confirm.").WithLabelValues(),
		recordsWritten: counter("journal_records_total", "Records that this router wrote.").WithLabelValues(),
		journalSize:    counter("journal_bytes_total", "The bytes of those records.").WithLabelValues(),
	}
}

func (m *metrics) countAnswer(a router.Answer) {
	event := eventLabel(a.Event)
	m.outcomes.WithLabelValues(event, known(a.Decision, schema.Decisions), known(a.Code, schema.Codes), strconv.FormatBool(a.Reported)).Inc()
	if !a.Received.IsZero() {
		m.answerTime.WithLabelValues(event).Observe(time.Since(a.Received).Seconds())
	}
	for i := range a.Steps {
		m.countStep(&a.Steps[i])
	}
}

// Shadowed counts the step of a shadow hook that ended after the answer.
func (m *metrics) Shadowed(step schema.Step) { m.countStep(&step) }

func (m *metrics) countStep(step *schema.Step) {
	if step.Decision == "" { // it never ran, or still runs
		return
	}
	hook := m.hook(step.Hook)
	hook.time.Observe(step.DurationMs / 1000)
	switch {
	case step.Code != "":
		m.hookFailures.WithLabelValues(step.Hook, known(step.Code, schema.Codes)).Inc()
	case step.Decision == schema.Allow:
		hook.allows.Inc()
	default:
		m.hookVerdicts.WithLabelValues(step.Hook, string(step.Decision)).Inc()
	}
}

// hook starts a hook's series at zero, since Prometheus sees no increase in a first sample.
func (m *metrics) hook(name string) *hookMetrics {
	if hook, ok := m.hooks.Load(name); ok {
		return hook.(*hookMetrics)
	}
	for _, code := range hookCodes {
		m.hookFailures.WithLabelValues(name, string(code))
	}
	for _, decision := range schema.Decisions {
		m.hookVerdicts.WithLabelValues(name, string(decision))
	}
	hook := &hookMetrics{m.hookTime.WithLabelValues(name), m.hookVerdicts.WithLabelValues(name, string(schema.Allow))}
	m.hooks.Store(name, hook)
	return hook
}

// Configure keeps the series of a config's hooks, and drops all others.
func (m *metrics) Configure(cfg *config.Config) {
	gone := map[string]bool{}
	for name := range m.hooks.Range {
		gone[name.(string)] = true
	}
	for _, h := range cfg.Hooks {
		m.hook(h.Name)
		delete(gone, h.Name)
	}
	for name := range gone { // by all its labels: a partial match searches every series
		m.hookTime.DeleteLabelValues(name)
		for _, decision := range schema.Decisions {
			m.hookVerdicts.DeleteLabelValues(name, string(decision))
		}
		for _, code := range schema.Codes {
			m.hookFailures.DeleteLabelValues(name, string(code))
		}
		m.hookFailures.DeleteLabelValues(name, other)
		m.hooks.Delete(name)
	}
}

// OverQuota counts a refusal. The key is no label, since a cluster may admit any name.
func (m *metrics) OverQuota(limit quota.Limit) { m.quotaRefusals.WithLabelValues(string(limit)).Inc() }

// Written counts a write to the journal.
func (m *metrics) Written(w journal.Write) {
	m.writeTime.Observe(time.Since(w.Began).Seconds())
	if w.Err != nil {
		m.writeFailures.Inc()
		return
	}
	m.recordsWritten.Add(float64(w.Records))
	m.journalSize.Add(float64(w.Bytes))
}
