package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/schema"
)

const agent = "agent-0"

func answers(l *lab) {
	events, bare, r := toolCalls(1<<10), l.bare(), l.router(fiftyRules())
	opa, logged := l.opa(events)
	contenders := []contender{
		l.overSDK("hookweir, 50 rules, Go SDK", r, events, denied),
		l.overNATS("hookweir, 50 rules, raw NATS", r, events, denied),
		overHTTP("hookweir, 50 rules, HTTP", r, events),
		l.overNATS("hookweir, no hooks, raw NATS", l.router("hooks: []"), events, never),
		opa,
		bareRequests("bare NATS, packed and synced", bare, storePacked, events),
		bareRequests("bare NATS, a synced publish each", bare, storeEach, events),
		bareRequests("bare NATS, nothing stored", bare, storeNothing, events),
	}
	agents := make([]contender, 64)
	for i := range agents {
		agents[i] = l.overSDK("", r, events, denied)
	}
	apart := contender{"hookweir, 50 rules, Go SDK, 64 connections", func(n int) error { return agents[rand.N(len(agents))].call(n) }}
	const sdk, raw, web, noHooks, peer, packed, each, connections = 0, 1, 2, 3, 4, 5, 6, 8

	many := l.race("64 callers, 1 KB events", 64, append(contenders, apart)...)
	atLeast("rate, Go SDK / OPA", many[sdk].rate.over(many[peer].rate), 3)
	atMost("p99, Go SDK / OPA", many[sdk].p99.over(many[peer].p99), 1.0/3)
	report("rate, Go SDK on 64 connections / OPA", many[connections].rate.over(many[peer].rate))
	report("rate, raw NATS / OPA", many[raw].rate.over(many[peer].rate))
	report("rate, HTTP / OPA", many[web].rate.over(many[peer].rate))
	report("rate, raw NATS / bare packed", many[raw].rate.over(many[packed].rate))
	atLeast("rate, no hooks / a synced publish each", many[noHooks].rate.over(many[each].rate), 2)

	one := l.race("One caller, 1 KB events", 1, contenders...)
	atMost("p50, raw NATS / bare packed", one[raw].p50.over(one[packed].p50), 1.15)
	report("p50, Go SDK / bare packed", one[sdk].p50.over(one[packed].p50))
	report("p50, Go SDK / OPA", one[sdk].p50.over(one[peer].p50))
	logged()
}

func (l *lab) overSDK(name string, r *router, events []*schema.Event, deny func(int) bool) contender {
	a := must(agentsdk.Connect(agentsdk.Options{Agent: agent, URL: r.agentURL, SpoolDir: l.newDir()}))
	l.later(a.Close)
	return contender{name, func(n int) error { return expect(deny(n), a.Emit(l.ctx, nth(events, n)), nil) }}
}

func (l *lab) overNATS(name string, r *router, events []*schema.Event, deny func(int) bool) contender {
	conn := l.dial(r.agentURL)
	return contender{name, func(n int) error {
		e := nth(events, n)
		reply, err := conn.Request(schema.AgentSubject(conn.Key, agent, e.Name), e.Encode(), time.Minute)
		if err != nil {
			return err
		}
		outcome, err := schema.ParseOutcome(reply.Data, e.ID)
		return expect(deny(n), outcome, err)
	}}
}

func overHTTP(name string, r *router, events []*schema.Event) contender {
	return contender{name, func(n int) error {
		e := nth(events, n)
		reply, err := request(http.MethodPost, r.http+"/v1/agents/"+agent+"/events", r.agentURL, e.Encode())
		if err != nil {
			return err
		}
		outcome, err := schema.ParseOutcome(reply, e.ID)
		return expect(denied(n), outcome, err)
	}}
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}

// request makes an HTTP request, with the secret of a key's URL if one is given.
func request(method, address, keyURL string, body []byte) ([]byte, error) {
	req := must(http.NewRequest(method, address, bytes.NewReader(body)))
	req.Header.Set("Content-Type", "application/json")
	if keyURL != "" {
		secret, _ := must(url.Parse(keyURL)).User.Password()
		req.Header.Set("Authorization", "Bearer "+secret)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", address, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

// opa starts the peer with the same rules, and its decision log going to a file.
// The function checks that it did log.
func (l *lab) opa(events []*schema.Event) (contender, func()) {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	check(free.Close())
	address := "http://" + free.Addr().String()
	p := l.start(program("opa"), "run", "--server", "--skip-version-check", "--addr", free.Addr().String(),
		"--log-level", "error", "--set", "decision_logs.console=true", l.write("hooks.rego", rego()))
	await(func() bool { _, err := request(http.MethodGet, address+"/health", "", nil); return err == nil }, "OPA")

	return contender{"OPA, 50 rules, decision log not synced", func(n int) error {
			reply, err := request(http.MethodPost, address+"/v1/data/hooks/deny", "", fmt.Appendf(nil, `{"input":%s}`, nth(events, n).Encode()))
			if result := schema.JSON(reply).Get("result"); err == nil && (result.Kind() != schema.Array || denied(n) == (result == "[]")) {
				return fmt.Errorf("wrong answer: %s", reply)
			}
			return err
		}}, func() {
			if must(os.Stat(p.log)).Size() < 1<<20 {
				panic("OPA kept no decision log")
			}
		}
}
