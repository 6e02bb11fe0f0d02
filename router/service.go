package router

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const probeTimeout = time.Second

// Service returns the handler that asks a hook service over NATS.
func Service(nc *nats.Conn, name string) schema.Handler {
	return func(ctx context.Context, e *schema.Event) (schema.Verdict, error) {
		reply, err := askService(ctx, nc, name, e)
		if err != nil {
			return schema.Verdict{}, err
		}
		if failure, failed := reply.Header[schema.ErrorHeader]; failed {
			return schema.Verdict{}, errors.New(failure[0])
		}
		return schema.ParseVerdict(reply.Data)
	}
}

func askService(ctx context.Context, nc *nats.Conn, name string, e *schema.Event) (*nats.Msg, error) {
	reply, err := nc.RequestMsgWithContext(ctx, schema.NewMessage(schema.ServiceSubject(name), e.Encode()))
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return nil, schema.Faultf(schema.CodeHookUnavailable, "service %s is not running", name)
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		return nil, schema.Faultf(schema.CodeHookUnavailable, "the router is not connected to NATS")
	}
	return reply, err
}

// Hooks describes the hooks in force, and asks each service whether it is up
// and which events it handles.
func (r *Router) Hooks(ctx context.Context, nc *nats.Conn) api.HookList {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	c := r.Chain()
	list := api.HookList{Revision: c.Revision, Hooks: c.Status()}
	byService := map[string][]*api.HookStatus{}
	for i, hook := range list.Hooks {
		if hook.Service != "" {
			byService[hook.Service] = append(byService[hook.Service], &list.Hooks[i])
		}
	}
	var probes sync.WaitGroup
	for service, hooks := range byService {
		probes.Go(func() { probe(ctx, nc, service, hooks) })
	}
	probes.Wait()
	return list
}

func probe(ctx context.Context, nc *nats.Conn, service string, hooks []*api.HookStatus) {
	e := &schema.Event{ID: schema.NewID(), Source: schema.RouterSource, Name: api.Probe, Timeout: probeTimeout, Data: "{}"}
	reply, err := askService(ctx, nc, service, e)
	var handled api.ProbeReply
	// A service that is not built on the SDK is up, but does not say what it handles.
	told := err == nil && schema.JSON(reply.Data).Decode(&handled) == nil && handled.Events != nil
	for _, hook := range hooks {
		hook.Down = err != nil
		for _, event := range hook.Events {
			if told && !slices.ContainsFunc(handled.Events, func(name schema.Name) bool { return name.Covers(event) }) {
				hook.Unhandled = append(hook.Unhandled, event)
			}
		}
	}
}
