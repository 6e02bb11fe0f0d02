package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hookweir/hookweir/cmd/internal/cli"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"hookweir": func() { os.Exit(cli.Main()) }})
}

// In a script, "exec hookweir serve &" and "await exists $HOOKWEIR_DATA/admin.url"
// start a router on free ports.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("HOOKWEIR_DATA", filepath.Join(env.WorkDir, "data"))
			env.Setenv("HOOKWEIR_LISTEN", "127.0.0.1:0")
			env.Setenv("HOOKWEIR_HTTP", "127.0.0.1:0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"await": await, "capture": capture},
	})
}

// await waits on a condition:
//
//	await exists FILE
//	await stdout PATTERN COMMAND...
func await(ts *testscript.TestScript, _ bool, args []string) {
	holds := func() bool {
		if args[0] == "exists" {
			_, err := os.Stat(ts.MkAbs(args[1]))
			return err == nil
		}
		_ = ts.Exec(args[2], args[3:]...) // it may fail until the condition holds
		return regexp.MustCompile("(?m)" + args[1]).MatchString(ts.ReadFile("stdout"))
	}
	for deadline := time.Now().Add(nodetest.Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("it never came about: %v", args)
		}
	}
}

// capture sets a variable to a pattern's first group: capture NAME PATTERN FILE
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile(args[2]))
	if len(match) < 2 {
		ts.Fatalf("no match for %s in %s", args[1], args[2])
	}
	ts.Setenv(args[0], match[1])
}
