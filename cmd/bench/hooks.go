package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/router/chain"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/mask"
	"github.com/hookweir/hookweir/subscribers"
	"github.com/hookweir/hookweir/subscribers/rule"
)

func services(l *lab) {
	events := toolCalls(1 << 10)
	served := func(name string, hooks int, takes time.Duration) contender {
		yaml := "hooks:\n"
		for i := range hooks {
			yaml += fmt.Sprintf("- {name: check-%d, events: [tool.before], service: check}\n", i)
		}
		r := l.router(yaml)
		client := must(subscribers.Connect(subscribers.Options{URL: r.adminURL}))
		l.later(client.Close)
		go client.Serve(l.ctx, "check", schema.On(func(context.Context, *schema.Event, schema.ToolBefore) (schema.Verdict, error) { //nolint:errcheck // the outcomes show whether it serves
			time.Sleep(takes)
			return schema.Verdict{}, nil
		}))
		<-client.Ready("check")
		return l.overNATS(name, r, events, never)
	}
	bare := l.bare()
	service := must(nats.Connect(bare.ConnectedUrl()))
	l.later(service.Close)
	must(service.Subscribe(bareService, func(msg *nats.Msg) { check(msg.Respond([]byte("{}"))) }))
	check(service.Flush())
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	l.later(webhook.Close)
	acting := func(name, action string) contender {
		return l.overNATS(name, l.router("hooks: [{name: check, events: [tool.before], "+action+"}]"), events, never)
	}
	contenders := []contender{
		l.overNATS("no hooks", l.router("hooks: []"), events, never),
		served("one service hook", 1, 0),
		bareRequests("bare NATS round trip", bare, storeNothing, events),
		served("five service hooks of 10 ms", 5, 10*time.Millisecond),
		bareRequests("bare NATS, packed and synced", bare, storePacked, events),
		bareRequests("the same after a request to another process", bare, storeAsked, events),
		acting("one http hook", fmt.Sprintf("http: {url: %q}", webhook.URL)),
		acting("one command hook, which runs sh", `command: {run: [sh, -c, "read -r event; exit 0"]}`),
	}
	one := l.race("One caller", 1, contenders...)
	atMost("what a service hook adds / a bare round trip", one[1].p50.minus(one[0].p50).over(one[2].p50), 1.3)
	report("what such a request adds to bare NATS / a bare round trip", one[5].p50.minus(one[4].p50).over(one[2].p50))
	atMost("five checks of 10 ms, p50 in ms", one[3].p50, 12)
	l.race("64 callers", 64, contenders[0], contenders[1], contenders[6], contenders[7])
}

func rules(l *lab) {
	events := toolCalls(1 << 10)
	// Each of 1,000 agents has ten hooks. The first of them is the one that the workload trips.
	crowd := "hooks:\n"
	for i := range 1000 {
		crowd += policy(fmt.Sprint("agent-", i), append(patterns()[:1], patterns()[1+i%40:][:9]...))
	}
	across := func(name string, r *router) contender {
		conn := l.dial(r.agentURL)
		return contender{name, func(n int) error {
			e := nth(events, n)
			reply, err := conn.Request(schema.AgentSubject(conn.Key, fmt.Sprint("agent-", n/len(events)%1000), e.Name), e.Encode(), time.Minute)
			if err != nil {
				return err
			}
			outcome, err := schema.ParseOutcome(reply.Data, e.ID)
			return expect(denied(n), outcome, err)
		}}
	}
	one := l.race("One caller, as 1,000 agents in turn", 1, across("10,000 hooks", l.router(crowd)), across("50 hooks", l.router(fiftyRules())))
	atMost("p50, 10,000 hooks / 50 hooks", one[0].p50.over(one[1].p50), 1.2)

	shell := "hooks:\n- {name: real, events: [tool.before], when: 'shell.runs(tool.command, \"terraform destroy\")', rule: {decision: deny}}\n"
	for i := range 49 {
		shell += fmt.Sprintf("- {name: other-%d, events: [tool.before], when: 'shell.runs(tool.command, \"tool%[1]d wipe\")', rule: {decision: deny}}\n", i)
	}
	const calls = 100 // to a measurement, which is then well above the clock's grain
	inProcess := func(name, yaml string) contender {
		c := must(chain.New(must(config.Parse([]byte(yaml), "")), 0, func(h *config.Hook) (schema.Handler, error) { return rule.New(*h.Rule), nil }))
		return contender{name, func(int) (err error) {
			for n := 0; n < calls && err == nil; n++ {
				e := must(schema.ParseEvent(events[n%len(events)].Encode()))
				e.Agent = agent
				err = expect(denied(n), c.Judge(l.ctx, e).Outcome, e.Validate())
			}
			return err
		}}
	}
	text, token := schema.Text(prose(1, 1_000_000)+" token: ghp_"+strings.Repeat("aB3dE6", 6)), "aB3dE6"
	masking := func(name string, detectors ...mask.Detector) contender {
		masker := must(mask.New(mask.Spec{Detect: detectors}))
		return contender{name, func(int) error {
			if strings.Contains(string(masker.JSON(text)), token) {
				return fmt.Errorf("%s left the token in", name)
			}
			return nil
		}}
	}
	own := l.race("In process", 1,
		inProcess("decode and 50 regex rules, 100 events", fiftyRules()), inProcess("decode and 50 shell.runs rules, 100 events", shell),
		masking("mask credentials in 1 MB", mask.Secrets), masking("mask with every detector in 1 MB", mask.Detectors...))
	micros := func(s series) series { return s.with(s, func(ms, _ float64) float64 { return ms * 1000 / calls }) }
	atMost("50 regex rules, µs an event", micros(own[0].p50), 50)
	report("50 shell.runs rules, µs an event", micros(own[1].p50))
	atLeast("masking credentials, MB/s", own[2].rate, 200)
	atLeast("masking with every detector, MB/s", own[3].rate, 200)
}

func sizes(l *lab) {
	bare := l.bare()
	for _, size := range []int{1 << 10, 32 << 10, 1 << 20, schema.MaxEventSize} {
		events, r := toolCalls(size), l.router(fiftyRules())
		one := l.race(fmt.Sprintf("One caller, %d KiB events", size>>10), 1,
			l.overSDK("hookweir, 50 rules, Go SDK", r, events, denied), overHTTP("hookweir, 50 rules, HTTP", r, events),
			bareRequests("bare NATS, packed and synced", bare, storePacked, events))
		report("p50, Go SDK / bare packed", one[0].p50.over(one[2].p50))
		report("the router's peak memory in MB", series{r.peakMB()})
		r.stop()
	}
}
