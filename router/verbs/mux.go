// Package verbs answers the requests that package api describes. NATS, HTTP
// and the console all come through one [Mux], so a role means the same on each.
package verbs

import (
	"context"
	"reflect"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// Mux holds the handler of each verb. Register them all before it is used.
type Mux struct {
	routes map[string]route
}

type route struct {
	Description
	handle func(ctx context.Context, caller api.Caller, body []byte) ([]byte, error)
}

// Handle registers the handler of a verb. It is called only for the verb's roles.
func Handle[Request, Reply any](m *Mux, verb api.Verb[Request, Reply], handle func(context.Context, api.Caller, Request) (Reply, error)) {
	if m.routes == nil {
		m.routes = map[string]route{}
	}
	about := Description{verb.Name, verb.Roles, reflect.TypeFor[Request](), reflect.TypeFor[Reply]()}
	m.routes[verb.Name] = route{about, func(ctx context.Context, caller api.Caller, body []byte) ([]byte, error) {
		var request Request
		if err := schema.JSON(body).Decode(&request); err != nil {
			return nil, api.Errorf(api.Invalid, "reading the request for %s: %v", verb.Name, err)
		}
		reply, err := handle(ctx, caller, request)
		if err != nil {
			return nil, err
		}
		return encode(reply)
	}}
}

func encode[Reply any](reply Reply) ([]byte, error) {
	if page, ok := any(reply).(api.Page); ok {
		return page.Encode()
	}
	text, err := schema.ToJSON(reply)
	return []byte(text), err
}

// As returns the mux as one caller sees it.
func (m *Mux) As(caller api.Caller) api.Transport { return session{m, caller} }

type session struct {
	mux    *Mux
	caller api.Caller
}

func (s session) Call(ctx context.Context, verb string, request []byte) ([]byte, error) {
	route, known := s.mux.routes[verb]
	if !known {
		return nil, api.Errorf(api.NotFound, "this router does not know the verb %.80q", verb)
	}
	if !s.caller.Has(route.Roles...) {
		return nil, api.Errorf(api.Forbidden, "key %s has the role %s, and %s needs one of %v", s.caller.Key, s.caller.Role, verb, append([]api.Role{api.RoleAdmin}, route.Roles...))
	}
	reply, err := route.handle(ctx, s.caller, request)
	if err != nil {
		return nil, api.ErrorOf(err)
	}
	return reply, nil
}
