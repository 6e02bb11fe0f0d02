package cli

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"
	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
)

func loginCommand() *cobra.Command {
	var address bus.Address
	cmd := &cobra.Command{
		Use: "login URL", Short: "Check a key, and save it for every later command", Args: cobra.ExactArgs(1),
		Long: "Check a key, and save it for every later command and hook. With - for the URL, it is read\nfrom standard input, and so stays out of the shell's history.",
	}
	cmd.Flags().StringVar(&address.CA, "ca", os.Getenv("HOOKWEIR_CA"), "a PEM file with the authority that signed the router's certificate")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if address.URL = args[0]; address.URL == "-" {
			text, err := io.ReadAll(transform.NewReader(cmd.InOrStdin(), unicode.BOMOverride(transform.Nop)))
			if err != nil {
				return err
			}
			address.URL = string(text)
		}
		address.URL = strings.TrimSpace(address.URL)
		router, err := bus.Dial(address, nil)
		if err != nil {
			return explainLogin(err)
		}
		defer router.Close()
		caller, err := api.WhoAmI.Call(cmd.Context(), router, api.None{})
		if err != nil {
			return explainLogin(err)
		}
		if _, err := router.TLSConnectionState(); err == nil { // from now on, nobody on the way can turn TLS off
			address.URL = strings.ReplaceAll(address.URL, "nats://", "tls://")
		}
		if err := saveLogin(address); err != nil {
			return fmt.Errorf("saving the key: %w", err)
		}
		tell(cmd, "Logged in as %s, %s.", caller.Key, describeRole(caller.Role, caller.Agents))
		if os.Getenv("HOOKWEIR_URL") != "" {
			tell(cmd, "HOOKWEIR_URL is set, and takes precedence: unset it to use this key.")
		}
		return nil
	}
	return cmd
}

func explainLogin(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("nothing was saved: %w (name a private authority with --ca)", err)
	}
	if errors.Is(err, nats.ErrAuthorization) {
		return errors.New("nothing was saved: the router refused the key; it may be mistyped, rotated or revoked")
	}
	return fmt.Errorf("nothing was saved: %w", err)
}

// saveLogin copies the authority, so that the login outlives the file.
func saveLogin(address bus.Address) error {
	dir, err := bus.LoginDir()
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return err
	}
	if err := saveAuthority(address.CA, filepath.Join(dir, bus.LoginCAFile)); err != nil {
		return err
	}
	return atomic.WriteFile(filepath.Join(dir, bus.LoginURLFile), strings.NewReader(address.URL+"\n"))
}

func saveAuthority(from, to string) error {
	if from == "" {
		return os.RemoveAll(to)
	}
	authority, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return atomic.WriteFile(to, bytes.NewReader(authority))
}

func logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout", Short: "Forget the key that login saved", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := bus.LoginDir()
			if err != nil {
				return err
			}
			switch err := os.Remove(filepath.Join(dir, bus.LoginURLFile)); {
			case errors.Is(err, fs.ErrNotExist):
				tell(cmd, "No key was saved.")
			case err != nil:
				return err
			default:
				tell(cmd, "Logged out. The key itself works until an admin revokes it.")
			}
			return os.RemoveAll(filepath.Join(dir, bus.LoginCAFile))
		},
	}
}
