package node

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/hookweir/hookweir/router/condition"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/router/observers"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/subscribers"
)

func (n *Node) startObservers(ctx context.Context) error {
	registry, err := observers.Open(ctx, observers.Options{Store: n.store, Records: n.records, Record: n.Router.Notice, Prefix: n.keys.PrefixOf})
	if err != nil {
		return err
	}
	registry.Serve(&n.verbs)
	n.alone("observers' places", registry.Run)

	nc, err := n.dial("observers")
	if err != nil {
		return err
	}
	var own verbs.Mux // the node's is still being filled when the first config comes
	registry.Serve(&own)
	client := subscribers.Over(&bus.Conn{Conn: nc, Key: schema.RouterName}, own.As(api.Caller{Key: schema.RouterName, Role: api.RoleAdmin}), n.Log)
	c := &configObservers{node: n, client: client, changed: make(chan struct{}, 1)}
	n.configured = append(n.configured, c.configure)
	n.alone("observers", c.run)
	return nil
}

// configObservers runs the observers of the config in force.
type configObservers struct {
	node    *Node
	client  *subscribers.Client
	changed chan struct{}

	mu     sync.Mutex
	wanted map[string]*definition // replaced, never changed
}

// definition is an observer as it has stood since some revision.
type definition struct {
	config.Observer
	revision uint64
	noticed  time.Time
	tip      uint64 // of the journal at that time
}

func (d *definition) is(o config.Observer) bool {
	was := d.Observer
	sameWhen := note(was.When) == note(o.When)
	was.When, o.When, was.Line = nil, nil, o.Line
	return sameWhen && reflect.DeepEqual(was, o)
}

func note(when *condition.Condition) string {
	if when == nil {
		return ""
	}
	return "when " + when.String()
}

func (c *configObservers) configure(cfg *config.Config) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted := map[string]*definition{}
	for _, o := range cfg.Observers {
		if wanted[o.Name] = c.wanted[o.Name]; wanted[o.Name] == nil || !wanted[o.Name].is(o) {
			wanted[o.Name] = &definition{Observer: o, revision: c.node.Router.Chain().Revision, noticed: time.Now(), tip: c.node.Journal.Tip().Record}
		}
	}
	c.wanted = wanted
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// run restarts only the observers that change, each after its former self has finished.
func (c *configObservers) run(ctx context.Context) error {
	type instance struct {
		*definition
		stop func()
		done chan struct{}
	}
	var all sync.WaitGroup
	defer all.Wait()
	for latest := map[string]instance{}; ctx.Err() == nil; {
		c.mu.Lock()
		wanted := maps.Clone(c.wanted)
		c.mu.Unlock()
		for name, running := range latest {
			if wanted[name] == running.definition {
				delete(wanted, name)
			} else {
				running.stop()
			}
		}
		for name, d := range wanted {
			own, stop := context.WithCancel(ctx)
			former, done := latest[name].done, make(chan struct{})
			latest[name] = instance{d, stop, done}
			all.Go(func() {
				defer close(done)
				if former != nil {
					<-former
				}
				if err := c.observe(own, d); err != nil {
					c.node.Log.Error("an observer of the config cannot run; its records wait for it", "observer", name, "error", err)
				}
			})
		}
		select {
		case <-c.changed:
		case <-ctx.Done():
		}
	}
	return nil
}

func (c *configObservers) observe(ctx context.Context, d *definition) error {
	act, err := c.node.actions().observer(&d.Observer)
	if err != nil {
		return err
	}
	act = c.node.monitor.Observer(d.Name, act)
	o := subscribers.Observer{
		Name: d.Name, Events: d.Events, Agents: d.Agents, Tools: d.Tools, Note: note(d.When),
		Since: c.published(ctx, d), Timeout: d.Timeout, Handle: act,
	}
	if d.When != nil {
		o.Handle = func(ctx context.Context, r *schema.Record) error {
			matches, err := d.When.Match(condition.NewInput(&r.Event))
			if err != nil {
				return subscribers.Permanent(fmt.Errorf("when: %w", err))
			}
			if !matches {
				return nil
			}
			return act(ctx, r)
		}
	}
	return c.client.Observe(ctx, o)
}

// published returns when a definition's revision was recorded, which is a little
// before this router noticed it. A revision whose record is not among the recent
// ones is old, so its observers have their places and the time does not matter.
func (c *configObservers) published(ctx context.Context, d *definition) time.Time {
	const recent = 10_000
	query := api.Query{Filter: api.Filter{Events: schema.Globs{string(schema.EventConfigChanged)}}, From: d.tip - min(d.tip, recent), To: d.tip, Backward: true}
	page, _ := c.node.records.Read(ctx, api.Caller{}, query) // if it cannot be read, nor can the observer register
	for _, line := range page.Records {
		var changed schema.ConfigChanged
		if r, err := schema.ParseRecord([]byte(line)); err == nil && r.Data.Decode(&changed) == nil && changed.Revision == d.revision {
			return r.Received
		}
	}
	return d.noticed
}
