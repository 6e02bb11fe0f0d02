package broker

import (
	"context"
	"crypto/subtle"
	"math"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// accounts declares the account of the streams, and what observers may import.
const accounts = `accounts { ` + access.HooksAccount + ` {
	jetstream: enabled
	exports: [
		{service: "` + schema.APIPrefix + `>"}
		{service: "$JS.API.CONSUMER.MSG.NEXT.*.*", response_type: stream}
		{service: "$JS.API.CONSUMER.INFO.*.*"}
		{service: "$JS.ACK.>"}
	]
}}`

// Check admits the router and the directory's keys. It implements
// [server.Authentication].
func (b *Broker) Check(c server.ClientAuthentication) bool {
	claim := c.GetOpts()
	if claim.Username == schema.RouterName {
		ours := subtle.ConstantTimeCompare([]byte(claim.Password), []byte(b.routerSecret)) == 1
		if ours {
			c.RegisterUser(&server.User{Account: b.hooks})
		}
		return ours
	}
	pass, ok := b.keys.Admit(claim.Username, claim.Password)
	if !ok {
		return false
	}
	user := &server.User{Username: pass.User, Account: b.hooks, Permissions: permissions(access.GrantOf(pass.Caller))}
	if pass.Role == api.RoleObserver {
		var err error
		if user.Account, err = b.observerAccount(pass.Key); err != nil {
			b.log.Error("an observer's account cannot be made", "key", pass.Key, "error", err)
			return false
		}
	}
	c.RegisterUser(user)
	return true
}

func permissions(g *access.Grant) *server.Permissions {
	if g == nil {
		return nil
	}
	p := &server.Permissions{Publish: &server.SubjectPermission{Allow: g.Publish}, Subscribe: &server.SubjectPermission{Allow: g.Subscribe}}
	if g.Replies {
		p.Response = &server.ResponsePermission{MaxMsgs: 1, Expires: access.ReplyWindow}
	}
	return p
}

// observerAccount returns an account for one observer alone, so that whatever
// reply subject it names, nobody else hears of it.
func (b *Broker) observerAccount(name string) (*server.Account, error) {
	b.accounting.Lock()
	defer b.accounting.Unlock()
	account, isNew := b.server.LookupOrRegisterAccount(access.ObserversAccount + "-" + name)
	if !isNew {
		return account, nil
	}
	for local, exported := range map[string]string{
		schema.APISubject(name, ">"):                        schema.APISubject(name, ">"),
		api.ObserverPrefix + ".CONSUMER.MSG.NEXT.*." + name: "$JS.API.CONSUMER.MSG.NEXT.*." + name,
		api.ObserverPrefix + ".CONSUMER.INFO.*." + name:     "$JS.API.CONSUMER.INFO.*." + name,
		"$JS.ACK.>": "$JS.ACK.>",
	} {
		if err := account.AddServiceImport(b.hooks, local, exported); err != nil {
			return nil, err
		}
	}
	return account, nil
}

// Cut closes the connections whose secret has ended.
func (b *Broker) Cut(context.Context) error {
	open, err := b.server.Connz(&server.ConnzOptions{Username: true, Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	for _, conn := range open.Conns {
		if b.keys.Ended(conn.AuthorizedUser) {
			_ = b.server.DisconnectClientByID(conn.Cid) // fails only if it has left
		}
	}
	return nil
}
