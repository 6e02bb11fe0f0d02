//go:build chaos && linux

package chaos

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema/api"
)

var (
	soakFor  = flag.Duration("soak", 10*time.Minute, "how long the soak lasts; caches take the first few minutes to fill")
	soakRate = flag.Int("rate", 200, "the soak's calls a second")
)

// The soak is cut into parts, and each figure of a part is the median of its samples.
const parts, samples = 5, 24

func TestSoak(t *testing.T) {
	archive := filepath.Join(t.TempDir(), "archive")
	// An approval is kept until it has expired, which must happen within the soak.
	r := startAlone(t, withObserver(strings.Replace(guards, "expires: 10m", "expires: 1m", 1), archive), nil)
	l := newLoad(t, r.adminURL())
	stopCalls, stopVisits := l.run(*seed, *soakRate), l.visit(issue(t, l.admin, "visitor", api.RoleAgent).URL)

	figures := []struct {
		name   string
		read   func() int
		slack  int // on top of a tenth
		median []int
	}{
		{name: "resident MiB", read: func() int { return r.mebibytes("VmRSS") }, slack: 16},
		{name: "live heap MiB", read: func() int { return r.gauge("go_memstats_next_gc_bytes") / 2 >> 20 }, slack: 16},
		{name: "goroutines", read: func() int { return r.gauge("go_goroutines") }, slack: 10},
		{name: "open files", read: func() int { return r.gauge("process_open_fds") }, slack: 5},
	}
	began, tick := time.Now(), time.Tick(*soakFor/parts/samples)
	for range parts {
		taken := make([][]int, len(figures))
		for range samples {
			<-tick
			for i, f := range figures {
				taken[i] = append(taken[i], f.read())
			}
		}
		for i := range figures {
			figures[i].median = append(figures[i].median, quantile(taken[i], 0.5))
		}
	}
	stopVisits()
	stopCalls()

	refused := len(slices.DeleteFunc(slices.Clone(l.done), func(c call) bool { return !c.refused() }))
	fmt.Printf("%d calls in %s, %d refused; the median of each fifth:\n", len(l.done), time.Since(began).Round(time.Second), refused)
	for _, f := range figures {
		fmt.Printf("%-14s %v\n", f.name, f.median)
		warm := f.median[1]
		assert.LessOrEqual(t, f.median[parts-1], warm+warm/10+f.slack, "%s grew", f.name)
	}
	assert.Zero(t, refused)
	l.prove(nil, archive)
}

// visit connects anew for each call, as a coding agent's hook does.
func (l *load) visit(url string) (stop func()) {
	options := agentsdk.Options{Agent: "visitor", URL: url, SpoolDir: l.t.TempDir()}
	return l.every(100*time.Millisecond, func(int) func() {
		return func() {
			if agent, err := agentsdk.Connect(options); assert.NoError(l.t, err) {
				defer agent.Close()
				l.send(agent, kinds[0])
			}
		}
	})
}
