package access

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

const (
	maxAgents     = 256
	maxOverlap    = 365 * 24 * time.Hour
	minOwnOverlap = 10 * time.Second
)

// Create answers [api.CreateKey].
func (k *Keeper) Create(ctx context.Context, by api.Caller, want api.Caller) (api.IssuedKey, error) {
	if err := checkNew(want); err != nil {
		return api.IssuedKey{}, err
	}
	if want.Role == api.RoleAgent && len(want.Agents) == 0 {
		want.Agents = schema.Globs{want.Key}
	}
	fresh := newSecret()
	e, err := k.change(ctx, by, want.Key, "created", func(e *entry, now time.Time) error {
		if e.live() {
			return api.Errorf(api.Conflict, "key %s exists: rotate it for a new secret, or revoke it first", e.Name)
		}
		e.Key = api.Key{Name: want.Key, Role: want.Role, Agents: want.Agents, By: by.Key, Created: now}
		e.Secrets = []secret{{Digest: digest(fresh)}}
		return nil
	})
	return k.issued(e, fresh), err
}

func checkNew(want api.Caller) error {
	switch {
	case strings.EqualFold(want.Key, schema.RouterName):
		return api.Errorf(api.Invalid, "the name %s is the router's own", schema.RouterName)
	case !slices.Contains(api.Roles, want.Role):
		return api.Errorf(api.Invalid, "the role %.40q is not one of %v", want.Role, api.Roles)
	case len(want.Agents) > 0 && want.Role != api.RoleAgent:
		return api.Errorf(api.Invalid, "only a key of the role agent names agents")
	case len(want.Agents) > maxAgents:
		return api.Errorf(api.Invalid, "a key names at most %d agents: use globs", maxAgents)
	}
	wildcards := strings.NewReplacer("*", "x", "?", "x")
	for _, glob := range want.Agents {
		if !schema.ValidToken(wildcards.Replace(glob)) {
			return api.Errorf(api.Invalid, "no agent can match %.80q: a name is %s, and a glob may add * and ?", glob, schema.TokenRule)
		}
	}
	return nil
}

// Rotate answers [api.RotateKey].
func (k *Keeper) Rotate(ctx context.Context, by api.Caller, r api.Rotation) (api.IssuedKey, error) {
	overlap := *cmp.Or(r.OverlapMs, new(api.DefaultOverlap.Milliseconds()))
	if overlap < 0 || overlap > maxOverlap.Milliseconds() {
		return api.IssuedKey{}, api.Errorf(api.Invalid, "the overlap must be between nothing and 365 days")
	}
	if r.Name == by.Key && !k.keys.isLocal(by.Key) && overlap < minOwnOverlap.Milliseconds() {
		return api.IssuedKey{}, api.Errorf(api.Invalid, "key %s is the one that asks, and needs an overlap of %v to hear its new secret", r.Name, minOwnOverlap)
	}
	fresh := newSecret()
	e, err := k.change(ctx, by, r.Name, "rotated", func(e *entry, now time.Time) error {
		if err := e.checkLive(r.Name); err != nil {
			return err
		}
		var kept []secret
		end := now.Add(time.Duration(overlap) * time.Millisecond)
		for _, old := range e.Secrets {
			if old.Expires.IsZero() || old.Expires.After(end) {
				old.Expires = end
			}
			if old.Expires.After(now) {
				kept = append(kept, old)
			}
		}
		kept = append(kept, secret{Digest: digest(fresh)})
		e.Rotated, e.Secrets = now, kept
		return nil
	})
	return k.issued(e, fresh), err
}

// Revoke answers [api.RevokeKey].
func (k *Keeper) Revoke(ctx context.Context, by api.Caller, ref api.KeyRef) (api.None, error) {
	if ref.Name == by.Key && !k.keys.isLocal(by.Key) {
		return api.None{}, api.Errorf(api.Invalid, "key %s is the one that asks: revoke it with another admin key", ref.Name)
	}
	_, err := k.change(ctx, by, ref.Name, "revoked", func(e *entry, now time.Time) error {
		err := e.checkLive(ref.Name)
		e.Revoked, e.Secrets = now, nil
		return err
	})
	return api.None{}, err
}

func (e entry) checkLive(name string) error {
	switch {
	case e.Name == "":
		return api.Errorf(api.NotFound, "there is no key %s", name)
	case !e.live():
		return api.Errorf(api.Conflict, "key %s is revoked already", name)
	}
	return nil
}

// List answers [api.ListKeys].
func (k *Keeper) List(ctx context.Context, _ api.Caller, _ api.None) ([]api.Key, error) {
	err := k.refresh(ctx)
	var keys []api.Key
	for _, e := range k.keys.table.Load().entries {
		keys = append(keys, e.describe())
	}
	slices.SortFunc(keys, func(a, b api.Key) int { return strings.Compare(a.Name, b.Name) })
	return keys, err
}

// change stores an edit of a key, and records it.
func (k *Keeper) change(ctx context.Context, by api.Caller, name, action string, edit func(*entry, time.Time) error) (entry, error) {
	switch {
	case !schema.ValidToken(name):
		return entry{}, api.Errorf(api.Invalid, "a key's name must be %s", schema.TokenRule)
	case k.keys.isLocal(name):
		return entry{}, api.Errorf(api.Conflict, "%s is one of the router's local keys, which cannot be %s: %s", name, action, renewal[k.keys.Gate])
	}
	e, err := k.update(ctx, name, func(e *entry) error {
		now := time.Now().UTC()
		if err := edit(e, now); err != nil {
			return err
		}
		made := schema.KeyChanged{Name: name, Action: action, Role: string(e.Role), By: by.Key}
		e.Unrecorded = append(slices.Clip(e.Unrecorded), change{made, schema.NewID(), now})
		return nil
	})
	if err != nil {
		return entry{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, recordGrace)
	defer cancel()
	if err := k.record(ctx, e); err != nil {
		k.Log.Warn("a key has changed, and will be recorded later", "key", name, "error", err)
	}
	return e, nil
}

// renewal says how the local keys get new secrets.
var renewal = map[Gate]string{
	GateEmbedded: "for a new secret, delete its URL file and restart the router",
	GateCallout:  "for new secrets, change the callout's issuer key",
	GateForeign:  "change the user in the cluster's own configuration",
}

func (k *Keeper) issued(e entry, secret string) api.IssuedKey {
	key := api.IssuedKey{Key: e.describe(), Secret: secret, URL: keyURL(e.Name, secret, k.Address)}
	if k.keys.Gate == GateForeign {
		key.Warning = "This cluster admits its own users, so NATS does not check this secret. It works over HTTP, and the NATS user " + e.Name + " has the key's role."
	}
	return key
}
