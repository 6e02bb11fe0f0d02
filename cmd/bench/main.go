// Command bench runs hookweir beside bare NATS, OPA and jq as real processes,
// checks their answers, and prints ratios with their spread. See "make bench".
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"time"
)

var (
	binDir  = flag.String("bin", "bin", "the directory that holds hookweir, hookweir-hook, bare-hook and opa")
	rounds  = flag.Int("rounds", 5, "how often the contenders take turns")
	turn    = flag.Duration("turn", 2*time.Second, "how long one turn lasts")
	records = flag.Int("records", 100_000, "the size of the journals that the audit section reads")
)

var sections = []struct {
	name string
	run  func(*lab)
}{
	{"answers", answers},
	{"services", services},
	{"rules", rules},
	{"sizes", sizes},
	{"shapes", shapes},
	{"observers", observers},
	{"commands", commands},
	{"mcp", proxy},
	{"cluster", cluster},
	{"audit", audit},
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	switch flag.Arg(0) { // the servers that it starts are itself
	case "bare":
		serveBare(flag.Arg(1))
		return
	case "mcp-server":
		serveMCP()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for _, section := range sections {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), section.name) {
			fmt.Printf("\n# %s\n", section.name)
			runSection(ctx, section.run)
		}
	}
}

func runSection(ctx context.Context, run func(*lab)) {
	l := &lab{ctx: ctx, dir: must(os.MkdirTemp("", "hookweir-bench"))}
	defer l.close()
	run(l)
}

// check ends the run on an error: a figure from a run that went wrong means nothing.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
