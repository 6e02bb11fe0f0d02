//go:build chaos && linux

package chaos

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
)

var (
	rounds = flag.Int("rounds", 3, "how often each fault strikes; once with -short")
	only   = flag.String("faults", "", "strike only with the faults whose names match this expression")
)

const (
	callsPerSecond = 60
	// outage outlasts an election, a lease, and the pings that drop a silent peer.
	outage = 10 * time.Second
	// silence also outlasts the calls sent meanwhile, which a process that wakes would answer.
	silence = 17 * time.Second
)

// fault is something that goes wrong. It returns once it is mended.
type fault struct {
	name     string
	strike   func(*fleet)
	seamless bool // no call may be refused
	long     bool // it is left out of the short run
}

var faults = []fault{
	{name: "kill the journal's leader", strike: func(f *fleet) {
		n := f.leader()
		n.Kill()
		time.Sleep(outage)
		n.Start()
	}},
	{name: "freeze the journal's leader", long: true, strike: func(f *fleet) {
		n := f.leader()
		assert.NoError(f.t, n.Process.Signal(syscall.SIGSTOP))
		time.Sleep(silence)
		assert.NoError(f.t, n.Process.Signal(syscall.SIGCONT))
	}},
	{name: "cut the journal's leader off from its peers", strike: func(f *fleet) {
		f.network.cut.Store(f.leader())
		time.Sleep(silence)
		f.awaitServed() // routers and agents must leave it of their own accord
		f.network.cut.Store(nil)
	}},
	{name: "kill the router that relays", strike: killHolder("relay")},
	{name: "kill the router that signs", long: true, strike: killHolder("audit")},
	{name: "kill the router that observes", long: true, strike: killHolder("observers")},
	{name: "pause the router that relays", long: true, strike: pauseHolder("relay")},
	{name: "pause the router that signs", strike: pauseHolder("audit")},
	{name: "restart the routers in turn", seamless: true, strike: func(f *fleet) {
		for _, r := range f.routers {
			r.stop(syscall.SIGTERM)
			r.start()
		}
	}},
	{name: "restart the NATS servers in turn", strike: func(f *fleet) {
		for _, n := range f.cluster.Nodes {
			n.Stop(syscall.SIGTERM)
			n.Start()
			n.AwaitHealthy()
		}
	}},
	{name: "kill an observer's instances in mid-batch", seamless: true, strike: func(f *fleet) {
		killInMidBatch(f.watchers...)
		for _, w := range f.watchers {
			w.start()
		}
	}},
	{name: "kill one of them, and leave it down", seamless: true, long: true, strike: func(f *fleet) {
		killInMidBatch(f.watchers[0])
		f.awaitObserved(f.finished()) // so the other must take its records over
		f.watchers[0].start()
	}},
	{name: "kill every server and router at once", long: true, strike: func(f *fleet) {
		for _, r := range f.routers {
			r.stop(syscall.SIGKILL)
		}
		for _, step := range []func(*nodetest.NATS){(*nodetest.NATS).Kill, (*nodetest.NATS).Start} {
			for _, n := range f.cluster.Nodes {
				step(n)
			}
		}
		for _, r := range f.routers {
			r.start()
		}
	}},
}

func killHolder(job string) func(*fleet) {
	return func(f *fleet) {
		r := f.holder(job)
		r.stop(syscall.SIGKILL)
		f.settle() // so the other must take the job over
		r.start()
	}
}

func pauseHolder(job string) func(*fleet) {
	return func(f *fleet) {
		r := f.holder(job)
		r.signal(syscall.SIGSTOP)
		time.Sleep(silence)
		r.signal(syscall.SIGCONT)
	}
}

// killInMidBatch first stops the observers, so that records which they have
// asked for are sent to them and never acknowledged.
func killInMidBatch(observers ...*process) {
	for _, o := range observers {
		o.signal(syscall.SIGSTOP)
	}
	time.Sleep(time.Second)
	for _, o := range observers {
		o.stop(syscall.SIGKILL)
	}
}

func (f *fleet) leader() *nodetest.NATS { return f.cluster.Leader(schema.JournalStream) }

// episode is a fault, from when it struck until all was well again.
type episode struct {
	fault
	began, ended time.Time
}

func TestChaos(t *testing.T) {
	f := startFleet(t)
	stop := f.run(*seed, callsPerSecond)
	var episodes []episode
	defer func() { f.tabulate(episodes) }() // also for a run that fails
	for _, next := range schedule() {
		e := episode{fault: next, began: time.Now()}
		fmt.Println(e.began.Format(time.TimeOnly), e.name)
		time.Sleep(500 * time.Millisecond) // so that calls which are in flight at the blow count towards it
		e.strike(f)
		f.settle()
		e.ended = time.Now()
		episodes = append(episodes, e)
	}
	stop()
	f.prove(f.signed(), f.observed...)
}

func (f *fleet) tabulate(episodes []episode) {
	fmt.Printf("\n%-44s %6s %8s %12s %13s %8s\n", "fault", "calls", "refused", "refused for", "longest wait", "lasted")
	for _, e := range episodes {
		refused := e.report(f.finished())
		// Whether a call is late also depends on the machine, so the short run does not judge it.
		assert.False(f.t, e.seamless && refused > 0 && !testing.Short(), "%s: %d calls were refused", e.name, refused)
	}
}

func schedule() (all []fault) {
	random, wanted := rand.New(rand.NewPCG(*seed, 1)), regexp.MustCompile(*only)
	if testing.Short() {
		*rounds = 1
	}
	for range *rounds {
		for _, i := range random.Perm(len(faults)) {
			if f := faults[i]; wanted.MatchString(f.name) && (!f.long || !testing.Short()) {
				all = append(all, f)
			}
		}
	}
	return all
}

// report prints what the calls that were sent during the episode went through.
// "Refused for" adds up the stretches in which no second passed without the
// sending of a call that was refused.
func (e episode) report(calls []call) (refused int) {
	var sent []time.Time
	var longest time.Duration
	count, codes := 0, map[schema.Code]int{}
	for _, c := range calls {
		if c.sent.Before(e.began) || c.sent.After(e.ended) {
			continue
		}
		if count++; c.refused() {
			sent = append(sent, c.sent)
			codes[c.final.Code]++
		} else {
			longest = max(longest, c.took)
		}
	}
	var span time.Duration
	slices.SortFunc(sent, time.Time.Compare)
	for i := 1; i < len(sent); i++ {
		if gap := sent[i].Sub(sent[i-1]); gap < time.Second {
			span += gap
		}
	}
	fmt.Printf("%-44s %6d %8d %10.1f s %11.1f s %6.0f s", e.name, count, len(sent), span.Seconds(), longest.Seconds(), e.ended.Sub(e.began).Seconds())
	for _, code := range slices.Sorted(maps.Keys(codes)) {
		fmt.Printf("  %s %d", code, codes[code])
	}
	fmt.Println()
	return len(sent)
}
