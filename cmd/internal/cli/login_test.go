package cli_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hookweir/hookweir/cmd/node/nodetest"
)

func TestOneCentralRouterAndTwoLaptops(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Files:               []string{"testdata/central.txtar"},
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			nodetest.WriteCertificate(t, env.WorkDir, "localhost")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"await": await, "capture": capture},
	})
}
