package broker

import (
	"crypto/subtle"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// authenticator admits the router and the directory's keys.
type authenticator struct {
	keys         *access.Directory
	routerSecret string
}

// Check implements [server.Authentication].
func (a *authenticator) Check(c server.ClientAuthentication) bool {
	claim := c.GetOpts()
	if claim.Username == schema.RouterName {
		return subtle.ConstantTimeCompare([]byte(claim.Password), []byte(a.routerSecret)) == 1
	}
	caller, ok := a.keys.Authenticate(claim.Password)
	if !ok || caller.Key != claim.Username {
		return false
	}
	c.RegisterUser(&server.User{Username: caller.Key, Permissions: permissions(caller)})
	return true
}

func permissions(caller api.Caller) *server.Permissions {
	if caller.Role == api.RoleAdmin {
		return nil
	}
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{schema.AgentPrefix + caller.Key + ".>", schema.APISubject(caller.Key, ">")}},
		Subscribe: &server.SubjectPermission{Allow: []string{schema.InboxPrefix + caller.Key + ".>"}},
	}
}
