// Package access knows the keys, and what each may do on NATS.
//
// A [Directory] answers from memory. A [Keeper] fills it from the stream that
// all routers share, and makes every change.
package access

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	// roleNone may do nothing. It is that of a revoked key whose connection has
	// yet to be cut, and of one that cannot be looked up.
	roleNone api.Role = "none"
	// importedReply begins the reply subject that NATS gives a request from
	// another account. No client may use it.
	importedReply = "_R_."
	// loadWait is how long a client that comes too early waits for the keys.
	loadWait = 3 * time.Second
	// askWait bounds the question to the store about a key that is not known here.
	askWait = time.Second
)

// Gate says who admits clients to NATS.
type Gate int

// The gates.
const (
	// GateEmbedded is this router alone.
	GateEmbedded Gate = iota
	// GateCallout is any router, so a client may arrive ahead of the news of its key.
	GateCallout
	// GateForeign is the cluster itself, whose users need not be keys.
	GateForeign
)

// Directory holds the keys that a router accepts.
type Directory struct {
	// Gate is set before the directory is used.
	Gate Gate

	dataDir string
	local   []localKey
	table   atomic.Pointer[table]
	loaded  chan struct{} // closed once keeper is set and has filled the table
	keeper  *Keeper
}

// Pass is what a secret entitles its holder to.
type Pass struct {
	api.Caller
	// User is the NATS user name to give the connection. It tells the key's
	// secrets apart, so that only the connections of one that has ended are cut.
	User string

	expires time.Time
}

// table is never changed, but replaced.
type table struct {
	entries map[string]entry
	passes  map[string]Pass // by the digest of the secret
	users   map[string]Pass
	inForce context.Context // ends when the table is replaced
	retire  context.CancelFunc
}

// use puts a set of stored keys in force, together with the local ones.
func (d *Directory) use(entries map[string]entry) {
	t := &table{entries: entries, passes: map[string]Pass{}, users: map[string]Pass{}}
	t.inForce, t.retire = context.WithCancel(context.Background())
	for _, key := range d.local {
		entries[key.Name] = entry{Key: key.Key, Secrets: []secret{{Digest: digest(key.secret)}}}
	}
	for _, e := range entries {
		for _, s := range e.Secrets {
			pass := Pass{Caller: e.caller(), User: fmt.Sprintf("%s#%.12s", e.Name, strings.TrimPrefix(s.Digest, "sha256:")), expires: s.Expires}
			t.passes[s.Digest], t.users[pass.User] = pass, pass
		}
	}
	if old := d.table.Swap(t); old != nil {
		old.retire()
	}
}

// Authenticate returns the key that has this secret.
func (d *Directory) Authenticate(secret string) (api.Caller, bool) {
	pass, ok := d.pass(secret)
	return pass.Caller, ok
}

// Admit checks the user name and the password of a NATS client.
func (d *Directory) Admit(name, secret string) (Pass, bool) {
	pass, ok := d.pass(secret)
	return pass, ok && pass.Key == name
}

func (d *Directory) pass(secret string) (Pass, bool) {
	sum := digest(secret)
	pass, known := d.table.Load().passes[sum]
	if !known && strings.HasPrefix(secret, secretPrefix) && d.catchUp() {
		pass, known = d.table.Load().passes[sum]
	}
	if !known || ended(pass.expires) {
		return Pass{}, false
	}
	return pass, true
}

// catchUp reports whether the table now holds every change made before the call.
func (d *Directory) catchUp() bool {
	select {
	case <-d.loaded:
	case <-time.After(loadWait):
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), askWait)
	defer cancel()
	return d.keeper.refresh(ctx) == nil
}

// Lookup returns the key of that name, unless it is revoked.
func (d *Directory) Lookup(name string) (api.Caller, bool) {
	e, known := d.table.Load().entries[name]
	if !known || !e.live() {
		return api.Caller{}, false
	}
	return e.caller(), true
}

// Identify returns the caller behind the key token of a subject, and the reply
// subject if the router may use it. NATS does not hold a reply subject to the
// sender's permissions, so it could otherwise steer a reply into a stream.
func (d *Directory) Identify(key, reply string) (caller api.Caller, inbox string) {
	// NATS has let the sender use this token, so an unknown one is an agent.
	caller = api.Caller{Key: key, Role: api.RoleAgent}
	entries := d.table.Load().entries
	e, known := entries[key]
	if !known && d.Gate == GateCallout {
		if !d.catchUp() {
			caller.Role = roleNone
		}
		entries = d.table.Load().entries
		e, known = entries[key]
	}
	if known {
		caller = e.caller()
	}

	rest, isInbox := strings.CutPrefix(reply, schema.InboxPrefix)
	owner, _, _ := strings.Cut(rest, ".")
	var usable bool
	switch {
	case !isInbox:
		usable = caller.Role == api.RoleObserver && strings.HasPrefix(reply, importedReply)
	case owner == key || caller.Role == api.RoleAdmin:
		usable = true
	case !known: // it may have the random inbox that NATS clients make by default
		_, taken := entries[owner]
		usable = !taken && owner != schema.RouterName
	}
	if !usable {
		return caller, ""
	}
	return caller, reply
}

// Ended reports whether user is the [Pass.User] of a secret that no longer works.
func (d *Directory) Ended(user string) bool {
	t := d.table.Load()
	name, _, isPass := strings.Cut(user, "#")
	_, isKey := t.entries[name]
	pass, current := t.users[user]
	return isPass && isKey && (!current || ended(pass.expires))
}

// Enforce calls cut whenever a secret may have ended, until ctx ends or cut
// fails. It repeats the call at growing intervals, for clients that were then
// in mid-handshake or on a server that could not be reached.
func (d *Directory) Enforce(ctx context.Context, cut func(context.Context) error) error {
	const soonest, latest = 500 * time.Millisecond, 30 * time.Second
	for pause := soonest; ; pause = min(2*pause, latest) {
		t := d.table.Load()
		for _, pass := range t.passes {
			if left := time.Until(pass.expires); left > 0 {
				pause = min(pause, left)
			}
		}
		due := time.After(pause)
		round, cancel := context.WithCancel(ctx)
		forget := context.AfterFunc(t.inForce, cancel) // a round may be long, and a change must not wait for it
		err := cut(round)
		forget()
		if cancel(); err != nil && t.inForce.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-t.inForce.Done():
			pause = soonest / 2
		case <-due:
		}
	}
}

func ended(expires time.Time) bool { return !expires.IsZero() && !time.Now().Before(expires) }
