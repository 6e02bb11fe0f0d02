// Command hookweir-hook is "hookweir hook" alone. A coding agent starts it for
// every tool call, so it leaves out all that takes time to load.
package main

import (
	"context"
	"os"

	"github.com/hookweir/hookweir/agentsdk/hook"
)

func main() {
	os.Exit(hook.Main(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
