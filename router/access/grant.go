package access

import (
	"time"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// The NATS accounts. JetStream sends to whatever reply subject a request names,
// so a key that may pull from a consumer is kept out of the streams' account.
const (
	HooksAccount     = "HOOKS"
	ObserversAccount = "OBSERVERS"
)

// ReplyWindow is how long a service may take to answer. No hook waits longer.
const ReplyWindow = time.Hour

// Grant is what a key may do on NATS. An admin has none, and no limits.
type Grant struct {
	Publish, Subscribe []string
	// Replies lets it answer each request that it receives, once.
	Replies bool
}

// GrantOf returns the subjects that a caller may use. The router checks the
// role for each verb, and the agent's name for each event.
func GrantOf(caller api.Caller) *Grant {
	name := caller.Key
	g := &Grant{Publish: []string{schema.APISubject(name, ">")}, Subscribe: []string{schema.InboxPrefix + name + ".>"}}
	switch caller.Role {
	case api.RoleAdmin:
		return nil
	case api.RoleAgent:
		g.Publish = append(g.Publish, schema.AgentPrefix+name+".>")
	case api.RoleService:
		g.Subscribe, g.Replies = append(g.Subscribe, schema.ServiceSubject(name)), true
	case api.RoleObserver:
		// There are two layouts of acknowledgements. Counting their tokens keeps
		// the pattern for one from matching another consumer's subject in the other.
		g.Publish = append(g.Publish,
			api.ObserverPrefix+".CONSUMER.MSG.NEXT.*."+name, api.ObserverPrefix+".CONSUMER.INFO.*."+name,
			"$JS.ACK.*."+name+".*.*.*.*.*", "$JS.ACK.*.*.*."+name+".*.*.*.*.>")
	}
	return g
}

// PrefixOf returns the prefix under which a caller finds the JetStream API, if
// it is not the usual one.
func (d *Directory) PrefixOf(caller api.Caller) string {
	if caller.Role == api.RoleObserver && d.Gate != GateForeign {
		return api.ObserverPrefix
	}
	return ""
}
