package condition

import (
	"github.com/hookweir/hookweir/router/condition/internal/protect"
)

// SelfProtection returns the condition of the built-in rule on tool.before. It
// holds for a call that administers hookweir, stops this process, or touches
// the data directory, the saved login or the config file, which may be empty.
// It never fails: a script that does not parse is skimmed instead.
func SelfProtection(dataDir, configFile string) (*Condition, error) {
	guard, err := protect.New(dataDir, configFile)
	if err != nil {
		return nil, err
	}
	return &Condition{
		source: "the call administers hookweir or touches its files",
		test:   func(in *Input) (bool, error) { return guard.Threatens(in.tool(), in.script), nil },
	}, nil
}
