// Command hookweir routes the lifecycle events of AI agents to hooks.
package main

import (
	"os"

	"github.com/hookweir/hookweir/cmd/internal/cli"
)

func main() { os.Exit(cli.Main()) }
