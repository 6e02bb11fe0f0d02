package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func consoleCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "console", Short: "Print a link that signs in to the web console once", Args: cobra.NoArgs}
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		link, err := api.NewConsoleLink.Call(cmd.Context(), router, api.None{})
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), link.URL)
		tell(cmd, "It signs in as %s, once, until %s.", router.Key, link.Expires.Local().Format(time.TimeOnly))
		return nil
	})
	return cmd
}
