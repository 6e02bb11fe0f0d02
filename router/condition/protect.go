package condition

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookweir/hookweir/router/condition/tool"
)

// SelfProtection returns the condition that holds for a tool call that touches
// the router's data directory or its config file, which may be empty.
func SelfProtection(dataDir, configFile string) (*Condition, error) {
	var guarded []string
	for _, name := range []string{dataDir, configFile} {
		if name != "" {
			absolute, err := filepath.Abs(name)
			if err != nil {
				return nil, err
			}
			guarded = append(guarded, tool.Resolve("", absolute)+"/")
		}
	}
	return &Condition{source: "the call touches hookweir's own files", test: func(in *Input) (bool, error) {
		return slices.ContainsFunc(in.tool().Paths, func(name string) bool {
			return slices.ContainsFunc(guarded, func(root string) bool { return strings.HasPrefix(name+"/", root) })
		}), nil
	}}, nil
}
