package telemetry

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// readTimeout keeps a scrape prompt while the store does not answer.
const readTimeout = 2 * time.Second

// A Gauge is a metric that is read at each scrape.
type Gauge struct{ desc *prometheus.Desc }

func gauge(name, help string, labels ...string) Gauge {
	return Gauge{prometheus.NewDesc(prefix+name, help, labels, nil)}
}

// The gauges.
var (
	Ready            = gauge("ready", "1 if an event could be answered and recorded now.")
	ConfigRevision   = gauge("config_revision", "The revision of the config that this router runs.")
	NewestRevision   = gauge("config_newest_revision", "The newest revision in the store.")
	ConfigRefused    = gauge("config_file_refused", "1 while the followed config file is refused.")
	ApprovalsOpen    = gauge("approvals_open", "Approvals that wait for a person.")
	RelayLag         = gauge("relay_lag_records", "Records in the journal that are not yet in the feed.")
	ObserverLag      = gauge("observer_lag_records", "Records in the feed that an observer has yet to acknowledge.", "observer")
	ObserverLetters  = gauge("observer_dead_letters", "An observer's dead letters.", "observer")
	ObserverActive   = gauge("observer_active", "1 if an instance of the observer asks for records.", "observer")
	CheckpointLag    = gauge("checkpoint_lag_records", "Records that no signed checkpoint covers yet.")
	CheckpointAge    = gauge("checkpoint_age_seconds", "The age of the newest signed checkpoint.")
	DiskFree         = gauge("disk_free_bytes", "Free space on the disk of the data directory.")
	DiskSize         = gauge("disk_size_bytes", "The size of that disk.")
	Stored           = gauge("stored_bytes", "What the account's streams and buckets take on disk, all replicas together.")
	CertificateEnd   = gauge("certificate_expiry_timestamp_seconds", "When the certificate of --tls-cert expires.")
	sourceUnreadable = gauge("scrape_failed", "1 if a source of gauges could not be read, and they are left out.", "source")
)

// Report gives a gauge its value in one scrape.
type Report func(g Gauge, value float64, labels ...string)

// Source reads some of the gauges.
type Source func(context.Context, Report) error

// Bit returns 1 for true and 0 for false.
func Bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// Read has the sources, by name, read at each scrape.
func (t *Telemetry) Read(sources map[string]Source) { t.registry.MustRegister(state(sources)) }

type state map[string]Source

func (state) Describe(chan<- *prometheus.Desc) {}

func (s state) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	report := func(g Gauge, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, value, labels...)
	}
	var reads sync.WaitGroup
	for name, read := range s {
		reads.Go(func() { report(sourceUnreadable, Bit(read(ctx, report) != nil), name) })
	}
	reads.Wait()
}
