package telemetry

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"
)

// probeTimeout is how long a store may take to answer and still count as working.
const probeTimeout = 1500 * time.Millisecond

// Healthy answers /healthz. It looks at nothing, since a restart mends neither
// a cluster nor a disk.
func Healthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// Readiness answers /readyz.
type Readiness struct {
	// Check says why an event could not be answered and recorded now.
	Check func(context.Context) error

	// Probes need no key, so however many there are, the store is asked one question at a time.
	checks singleflight.Group
}

// Err returns what Check says.
func (r *Readiness) Err() error {
	_, err, _ := r.checks.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		return nil, r.Check(ctx)
	})
	return err
}

func (r *Readiness) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if err := r.Err(); err != nil {
		http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}
