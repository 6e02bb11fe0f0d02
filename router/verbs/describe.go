package verbs

import (
	"maps"
	"reflect"
	"slices"

	"github.com/hookweir/hookweir/schema/api"
)

// Description is what the API documents say of a verb.
type Description struct {
	Name           string
	Roles          []api.Role // besides admin
	Request, Reply reflect.Type
}

// Describe returns the verbs that have a handler, by name.
func (m *Mux) Describe() []Description {
	var all []Description
	for _, name := range slices.Sorted(maps.Keys(m.routes)) {
		all = append(all, m.routes[name].Description)
	}
	return all
}
