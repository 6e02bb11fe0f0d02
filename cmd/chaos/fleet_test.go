//go:build chaos && linux

package chaos

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// fleet is three NATS servers, two routers and their clients.
type fleet struct {
	*load
	network  network
	cluster  *nodetest.Cluster
	routers  []*router
	watchers []*process // instances of one observer

	observed    []string // the files of the routers' observer and of the separate one
	checkpoints string
}

func startFleet(t *testing.T) *fleet {
	dir := t.TempDir()
	f := &fleet{observed: []string{filepath.Join(dir, "archive"), filepath.Join(dir, "watcher")}, checkpoints: filepath.Join(dir, "checkpoints")}
	f.cluster = nodetest.StartCluster(t, func(c *nodetest.Cluster) { f.network.interpose(t, c) })
	for _, n := range f.cluster.Nodes {
		keepLog(t, n.Log)
	}
	config := writeConfig(t, withObserver(guards, f.observed[0]))
	for i := range 2 {
		r := newRouter(t, fmt.Sprint("router-", i+1), config, f.cluster.Environ(), "--checkpoint-file", f.checkpoints)
		r.start()
		f.routers = append(f.routers, r)
	}
	f.load = newLoad(t, f.routers[0].adminURL())
	url := issue(t, f.admin, "watcher", api.RoleObserver).URL
	for i := range 2 {
		w := newProcess(t, fmt.Sprint("watcher-", i+1), "observer", []string{"HOOKWEIR_URL=" + url}, f.observed[1])
		w.start()
		f.watchers = append(f.watchers, w)
	}
	f.settle()
	return f
}

// holder returns the router that last took on a job.
func (f *fleet) holder(job string) (holder *router) {
	var latest time.Time
	for _, r := range f.routers {
		log, err := os.ReadFile(r.log)
		require.NoError(f.t, err)
		for line := range bytes.Lines(log) {
			var entry struct {
				Time time.Time `json:"time"`
				Job  string    `json:"job"`
			}
			if schema.JSON(line).Decode(&entry) == nil && entry.Job == job && entry.Time.After(latest) {
				latest, holder = entry.Time, r
			}
		}
	}
	require.NotNil(f.t, holder, "no router took on the job %s", job)
	return holder
}

// settle waits until every server is sound, every agent is served, and both
// observers have been told of the calls that showed it.
func (f *fleet) settle() {
	for _, n := range f.cluster.Nodes {
		n.AwaitHealthy()
	}
	f.awaitObserved(f.awaitServed())
}

func (f *fleet) awaitObserved(calls []call) {
	for _, file := range f.observed {
		require.Eventually(f.t, func() bool {
			seen := map[string]bool{}
			for _, id := range readObserved(file) {
				seen[id] = true
			}
			return !slices.ContainsFunc(calls, func(c call) bool { return c.recorded() && !seen[c.id] })
		}, patience, 500*time.Millisecond, "the observer %s has stalled", filepath.Base(file))
	}
}

// awaitServed returns the first round of calls of which none was refused.
func (f *fleet) awaitServed() []call {
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		calls := f.round()
		refused := slices.IndexFunc(calls, call.refused)
		if refused < 0 {
			return calls
		}
		require.True(f.t, time.Now().Before(deadline), "calls are still refused: %+v", calls[refused].final)
	}
}

// signed returns the checkpoints that the routers have written out so far.
func (f *fleet) signed() []proof.Checkpoint {
	text, err := os.ReadFile(f.checkpoints)
	require.NoError(f.t, err)
	signed, err := proof.ReadCheckpoints(bytes.NewReader(text))
	require.NoError(f.t, err)
	return signed
}
