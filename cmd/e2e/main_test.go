//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binEnv names the directory of the built programs, once they are built.
const binEnv = "HOOKWEIR_E2E_BIN"

// TestMain builds the programs and runs the tests again, in a network namespace
// that has only loopback if this machine can make one.
func TestMain(m *testing.M) {
	if os.Getenv(binEnv) != "" {
		os.Exit(m.Run())
	}
	err := buildAndIsolate()
	if _, reported := errors.AsType[*exec.ExitError](err); err != nil && !reported {
		fmt.Fprintln(os.Stderr, err)
	}
	if err != nil {
		os.Exit(1)
	}
}

func buildAndIsolate() error {
	if _, err := os.Stat("node_modules"); err != nil {
		return errors.New(`run "npm install --prefix cmd/e2e" first`)
	}
	scratch, err := os.MkdirTemp("", "hookweir-e2e")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	bin := filepath.Join(scratch, "it's a bin") // every harness has to cope with such a path
	if err := attached("go", "build", "-o", bin+"/", "../hookweir", "../hookweir-hook").Run(); err != nil {
		return err
	}
	isolate := []string{"unshare", "--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}
	if err := exec.Command(isolate[0], append(isolate[1:], "true")...).Run(); err != nil {
		fmt.Fprintln(os.Stderr, "no network namespace, so the tests run on this machine's network:", err)
		isolate = nil
	}
	tests := attached(append(isolate, os.Args...)...)
	tests.Env = append(os.Environ(), binEnv+"="+bin)
	return tests.Run()
}

func attached(words ...string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}
