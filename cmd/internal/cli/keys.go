package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/router/cluster"
	"github.com/hookweir/hookweir/router/config"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func keyCommands() []*cobra.Command {
	keys := group("keys", "Make, list, rotate and revoke the keys that callers use",
		createKeyCommand(), listKeysCommand(), rotateKeyCommand(), revokeKeyCommand(), clusterSecretsCommand())
	return []*cobra.Command{keys, loginCommand(), logoutCommand()}
}

func createKeyCommand() *cobra.Command {
	var (
		role   string
		agents []string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use: "create NAME --role ROLE", Short: "Make a key, and print its URL", Args: cobra.ExactArgs(1),
		Long: `Make a key, and print its URL. The secret in it is shown only once.

  agent     publishes events, and waits for its own approvals
  service   answers as the hook service NAME
  observer  reads records as the observer NAME
  auditor   tails, replays, exports and verifies
  approver  lists and answers approvals
  admin     does everything`,
		Example: "  hookweir keys create laptop-7 --role agent --agents claude,codex",
	}
	cmd.Flags().StringVar(&role, "role", "", "agent, service, observer, auditor, approver or admin")
	cmd.Flags().StringSliceVar(&agents, "agents", nil, "globs of the agents that an agent key may publish as (default: NAME)")
	jsonFlag(cmd, &asJSON)
	_ = cmd.MarkFlagRequired("role") // fails only for a flag that does not exist
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		key, err := api.CreateKey.Call(cmd.Context(), router, api.Caller{Key: args[0], Role: api.Role(role), Agents: agents})
		if err != nil {
			return err
		}
		tell(cmd, "Created key %s, %s. Its secret is not shown again.", key.Name, describeRole(key.Role, key.Agents))
		return printIssued(cmd, asJSON, key)
	})
	return cmd
}

func describeRole(role api.Role, agents schema.Globs) string {
	if len(agents) == 0 {
		return "with the role " + string(role)
	}
	return "which may publish as " + strings.Join(agents, ", ")
}

func printIssued(cmd *cobra.Command, asJSON bool, key api.IssuedKey) error {
	if key.Warning != "" {
		tell(cmd, "%s", key.Warning)
	}
	if asJSON {
		return term.List(cmd.OutOrStdout(), true, []api.IssuedKey{key}, nil, nil)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), term.Safe(key.URL))
	return err
}

func listKeysCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "list", Short: "List the keys, without their secrets", Args: cobra.NoArgs}
	jsonFlag(cmd, &asJSON)
	cmd.RunE = connected(func(cmd *cobra.Command, _ []string, router *bus.Conn) error {
		keys, err := api.ListKeys.Call(cmd.Context(), router, api.None{})
		if err != nil {
			return err
		}
		return term.List(cmd.OutOrStdout(), asJSON, keys, []string{"NAME", "ROLE", "AGENTS", "CREATED", "BY", "STATE"}, keyRow)
	})
	return cmd
}

func keyRow(key api.Key) []term.Cell {
	agents, created, state := strings.Join(key.Agents, ","), localTime(key.Created), "active"
	if key.Role == api.RoleAgent && agents == "" {
		agents = "*"
	}
	switch {
	case key.Local:
		created, state = "", "local"
	case !key.Revoked.IsZero():
		state = "revoked " + localTime(key.Revoked)
	case !key.OverlapEnds.IsZero():
		state = "active; old secret until " + localTime(key.OverlapEnds)
	}
	return term.Cells(key.Name, string(key.Role), agents, created, key.By, state)
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func rotateKeyCommand() *cobra.Command {
	var (
		overlap string
		asJSON  bool
	)
	cmd := &cobra.Command{Use: "rotate NAME", Short: "Give a key a new secret, and print its URL", Args: cobra.ExactArgs(1)}
	cmd.Flags().StringVar(&overlap, "overlap", api.DefaultOverlap.String(), "how long the old secret still works, such as 10m or 7d; 0 ends it now")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		span, err := time.ParseDuration(overlap)
		if err != nil {
			if span, err = config.ParseDuration(overlap); err != nil {
				return fmt.Errorf("--overlap: %w", err)
			}
		}
		key, err := api.RotateKey.Call(cmd.Context(), router, api.Rotation{Name: args[0], OverlapMs: new(span.Milliseconds())})
		if err != nil {
			return err
		}
		if key.OverlapEnds.IsZero() {
			tell(cmd, "Rotated key %s. The old secret no longer works.", key.Name)
		} else {
			tell(cmd, "Rotated key %s. The old secret works until %s.", key.Name, localTime(key.OverlapEnds))
		}
		return printIssued(cmd, asJSON, key)
	})
	return cmd
}

func revokeKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME", Short: "End a key, and cut its connections", Args: cobra.ExactArgs(1)}
	cmd.RunE = connected(func(cmd *cobra.Command, args []string, router *bus.Conn) error {
		if _, err := api.RevokeKey.Call(cmd.Context(), router, api.KeyRef{Name: args[0]}); err != nil {
			return err
		}
		tell(cmd, "Revoked key %s.", args[0])
		return nil
	})
	return cmd
}

func clusterSecretsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "cluster", Short: "Print new secrets for a NATS cluster, as an environment file", Args: cobra.NoArgs,
		Long: "Print new secrets for the NATS servers in deploy/nats and their routers: two passwords, and both\nhalves of the key with which routers admit clients. It needs no router.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			issuer, err := cluster.NewIssuer()
			if err != nil {
				return err
			}
			// NATS would read a password that begins with a digit as a number.
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "NATS_ROUTE_PASSWORD=pw%s\nNATS_ROUTER_PASSWORD=pw%s\nNATS_CALLOUT_ISSUER=%s\nHOOKWEIR_CALLOUT_SEED=%s\n",
				schema.NewID(), schema.NewID(), issuer.Public, issuer.Seed)
			return err
		},
	}
}
