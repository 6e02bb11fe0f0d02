package cli

import "github.com/spf13/cobra"

func keyCommands() []*cobra.Command { return nil }
