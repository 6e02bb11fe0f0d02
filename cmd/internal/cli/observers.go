package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/schema/api"
)

func observerCommands() []*cobra.Command { return nil }

// redrive is "replay --to".
func redrive(_ *cobra.Command, _ api.Transport, _ string, _ api.Query) error {
	return errors.ErrUnsupported
}
