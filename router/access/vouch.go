package access

import (
	"slices"

	"github.com/hookweir/hookweir/schema/api"
)

// Vouch returns a [Directory.Lookup] of one key that fails for good once any
// secret that the key now has ends. What is granted on the strength of a name
// thus outlives neither a rotation nor the reuse of that name.
func (d *Directory) Vouch(name string) func() (api.Caller, bool) {
	var users []string
	for user, pass := range d.table.Load().users {
		if pass.Key == name && !ended(pass.expires) {
			users = append(users, user)
		}
	}
	return func() (api.Caller, bool) {
		if len(users) == 0 || slices.ContainsFunc(users, d.Ended) {
			return api.Caller{}, false
		}
		return d.Lookup(name)
	}
}
