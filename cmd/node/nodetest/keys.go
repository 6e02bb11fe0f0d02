package nodetest

import (
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema/api"
)

// Key makes a key, and returns its URL.
func (r *Router) Key(name string, role api.Role, agents ...string) (url string) {
	r.t.Helper()
	return r.IssueKey(name, role, agents...).URL
}

// IssueKey is [Router.Key] for a test that also needs the secret, as a bearer token.
func (r *Router) IssueKey(name string, role api.Role, agents ...string) api.IssuedKey {
	r.t.Helper()
	admin := r.Admin()
	defer admin.Close()
	key, err := api.CreateKey.Call(r.t.Context(), admin, api.Caller{Key: name, Role: role, Agents: agents})
	require.NoError(r.t, err)
	return key
}
