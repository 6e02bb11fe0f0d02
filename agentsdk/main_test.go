package agentsdk_test

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/hookweir/hookweir/cmd/node"
)

// TestMain starts the router that the examples find through HOOKWEIR_URL.
func TestMain(m *testing.M) {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "agentsdk-")
	check(err)
	defer os.RemoveAll(dir)
	options := node.Scratch(filepath.Join(dir, "data"))
	options.Config = filepath.Join(dir, "hookweir.yaml")
	check(os.WriteFile(options.Config, []byte(exampleConfig), 0o600))
	router, err := node.Start(context.Background(), options)
	check(err)
	defer router.Stop()
	check(os.Setenv("HOOKWEIR_URL", router.AgentURL))
	check(os.Setenv("HOOKWEIR_DATA", options.Data))
	m.Run()
}
