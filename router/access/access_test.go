package access_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/access"
	"github.com/hookweir/hookweir/router/store"
	"github.com/hookweir/hookweir/router/store/storetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

var admin = api.Caller{Key: "admin", Role: api.RoleAdmin}

// keep returns a router's keys. Nothing follows the store, so it is as stale as a router can be.
func keep(t *testing.T, s *store.Store, gate access.Gate, record func(context.Context, *schema.Event) error) (*access.Directory, *access.Keeper) {
	keys, err := access.Open(t.TempDir())
	require.NoError(t, err)
	keys.Gate = gate
	keeper, err := keys.Keep(t.Context(), access.Options{Store: s, Address: "a:1,tls://b:2", Record: record, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return keys, keeper
}

func discard(context.Context, *schema.Event) error { return nil }

func create(t *testing.T, keeper *access.Keeper, name string, role api.Role) api.IssuedKey {
	key, err := keeper.Create(t.Context(), admin, api.Caller{Key: name, Role: role})
	require.NoError(t, err)
	return key
}

func TestRepliesStayInTheCallersInbox(t *testing.T) {
	t.Parallel()
	keys, keeper := keep(t, storetest.Start(t), access.GateEmbedded, discard)
	create(t, keeper, "shop", api.RoleAgent)
	create(t, keeper, "siem", api.RoleObserver)
	for _, c := range []struct {
		key, reply string
		usable     bool
	}{
		{"shop", "_INBOX.shop.1", true}, {"shop", "_INBOX.shop2.1", false}, {"shop", "_INBOX.random.1", false},
		{"shop", "hooks.journal", false}, {"shop", "_R_.x", false}, {"siem", "_R_.x", true}, {"siem", "$JS.ACK.HOOKS.siem.1", false},
		{"admin", "_INBOX.random.1", true}, {"admin", "hooks.journal", false},
		{"guest", "_INBOX.guest.1", true}, {"guest", "_INBOX.random.1", true}, {"guest", "_INBOX.shop.1", false}, {"guest", "_INBOX.hookweir.1", false},
	} {
		_, inbox := keys.Identify(c.key, c.reply)
		assert.Equal(t, c.usable, inbox == c.reply, "%s to %s", c.key, c.reply)
	}
}

func TestAKeyFromAnotherRouterIsNeverTakenForAStranger(t *testing.T) {
	t.Parallel()
	connect := storetest.Server(t)
	here := connect()
	keys, _ := keep(t, here, access.GateCallout, discard)
	_, elsewhere := keep(t, connect(), access.GateCallout, discard)

	key := create(t, elsewhere, "reader", api.RoleAuditor)
	assert.Equal(t, "nats://reader:"+key.Secret+"@a:1,tls://reader:"+key.Secret+"@b:2", key.URL)
	caller, ok := keys.Authenticate(key.Secret)
	assert.True(t, ok)
	assert.Equal(t, api.RoleAuditor, caller.Role)

	create(t, elsewhere, "shop", api.RoleAgent)
	caller, _ = keys.Identify("shop", "")
	assert.True(t, caller.MayPublishAs("shop"))
	assert.False(t, caller.MayPublishAs("bank"))

	create(t, elsewhere, "late", api.RoleAgent)
	here.JS.Conn().Close()
	caller, _ = keys.Identify("late", "")
	assert.False(t, caller.MayPublishAs("bank"), "a key that cannot be looked up may do nothing")
}

func TestAKeyIsRevokedWhileTheJournalIsDownAndRecordedLater(t *testing.T) {
	t.Parallel()
	s := storetest.Start(t)
	keys, keeper := keep(t, s, access.GateEmbedded, func(context.Context, *schema.Event) error { return errors.New("the disk is full") })
	key := create(t, keeper, "leaked", api.RoleAgent)
	_, live := keys.Lookup("leaked")
	assert.True(t, live)
	_, err := keeper.Revoke(t.Context(), admin, api.KeyRef{Name: "leaked"})
	require.NoError(t, err)

	_, ok := keys.Authenticate(key.Secret)
	assert.False(t, ok)
	_, live = keys.Lookup("leaked")
	assert.False(t, live)
	caller, _ := keys.Identify("leaked", "")
	assert.False(t, caller.Has(api.Roles...), "its connection is useless even before it is cut")

	actions := make(chan string, 8)
	_, successor := keep(t, s, access.GateEmbedded, func(_ context.Context, e *schema.Event) error {
		actions <- e.Data.Get("action").Text()
		return nil
	})
	go successor.RecordLeftovers(t.Context()) //nolint:errcheck // it ends with the test
	assert.Equal(t, []string{"created", "revoked"}, []string{<-actions, <-actions})
}

func TestTwoRoutersCannotMakeTheSameKey(t *testing.T) {
	t.Parallel()
	connect := storetest.Server(t)
	results := make(chan error)
	const routers = 6
	for range routers {
		_, keeper := keep(t, connect(), access.GateCallout, discard)
		go func() {
			_, err := keeper.Create(t.Context(), admin, api.Caller{Key: "once", Role: api.RoleAgent})
			results <- err
		}()
	}
	made := 0
	for range routers {
		if err := <-results; err == nil {
			made++
		} else {
			assert.Equal(t, api.Conflict, api.ErrorOf(err).Status)
		}
	}
	assert.Equal(t, 1, made)
}
