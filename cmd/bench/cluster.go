package main

import (
	"testing"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
)

// cluster puts three NATS servers on the shipped config beside an embedded one.
// All of them share this machine's cores and its one disk.
func cluster(l *lab) {
	testing.Init()
	ran := false
	testing.Benchmark(func(b *testing.B) { // only to own the servers: it takes long enough to be run once
		c, config := nodetest.StartCluster(b), l.write("hookweir.yaml", fiftyRules())
		join := func() *router {
			return l.routerOn(l.newDir(), "--config", config, "--nats", c.Options.NATS, "--callout-key", l.write("callout.seed", c.Options.CalloutSeed))
		}
		first, second, events := join(), join(), toolCalls(1<<10)
		defer first.stop()
		defer second.stop()
		contenders := []contender{
			l.overSDK("embedded, Go SDK", l.router(fiftyRules()), events, denied),
			l.overSDK("three nodes and two routers, Go SDK", first, events, denied),
			overHTTP("three nodes, HTTP to one router", first, events),
		}
		many := l.race("64 callers, 50 rules, 1 KB events", 64, contenders...)
		report("rate, three nodes / embedded", many[1].rate.over(many[0].rate))
		one := l.race("One caller", 1, contenders...)
		report("p50, three nodes / embedded", one[1].p50.over(one[0].p50))
		ran = true
	})
	if !ran {
		panic("the cluster did not start")
	}
}
