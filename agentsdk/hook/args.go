package hook

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

// Usage describes the arguments of [Main].
const Usage = `Usage: hookweir hook HARNESS EVENT [flags]
       hookweir-hook HARNESS EVENT [flags]

Answers one hook call of a coding agent: the payload comes on standard input,
and the answer goes to standard output. "hookweir install" registers this.

HARNESS is claude, codex, gemini, copilot or cursor. EVENT is the harness's own
name for the event, such as PreToolUse.

Flags:
  --agent NAME                 publish as this agent (default: HARNESS)
  --data DIR                   the local router's data directory
  --timeout DURATION           how long the router's hooks may take (default 10s)
  --harness-timeout DURATION   how long the harness waits, if not its default
  --unattended                 nobody is at the harness, so an ask waits for a
                               hookweir approval (also HOOKWEIR_UNATTENDED=1)
  --fail-open                  go ahead when no router is there; still recorded
`

type options struct {
	harness        *harness.Harness
	event          string
	agent          string
	timeout        time.Duration
	harnessTimeout time.Duration
	unattended     bool
	failOpen       bool
}

// parseArgs returns the harness even with an error, if there is one, so that
// the error can be a denial in its dialect.
func parseArgs(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("hook", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.agent, "agent", "", "")
	flags.Func("data", "", func(dir string) error { return os.Setenv("HOOKWEIR_DATA", dir) })
	flags.Func("timeout", "", positive(&o.timeout))
	flags.Func("harness-timeout", "", positive(&o.harnessTimeout))
	flags.BoolVar(&o.unattended, "unattended", os.Getenv("HOOKWEIR_UNATTENDED") == "1", "")
	flags.BoolVar(&o.failOpen, "fail-open", false, "")

	var words []string
	var bad error
	for len(args) > 0 { // flags may come before, between and after the words
		err := flags.Parse(args)
		bad = errors.Join(bad, err)
		if rest := flags.Args(); len(rest) > 0 && (err == nil || len(rest) == len(args)) {
			words, args = append(words, rest[0]), rest[1:]
		} else {
			args = rest
		}
	}
	if len(words) == 0 {
		return o, errors.Join(bad, errors.New("name a harness and an event"))
	}
	var unknown error
	o.harness, unknown = harness.Find(words[0])
	if len(words) > 1 {
		o.event = words[1]
	}
	switch {
	case len(words) > 2:
		bad = errors.Join(bad, fmt.Errorf("unexpected argument %.40q", words[2]))
	case o.agent != "" && !schema.ValidToken(o.agent):
		bad = errors.Join(bad, fmt.Errorf("--agent must be %s", schema.TokenRule))
	}
	return o, errors.Join(unknown, bad)
}

func positive(target *time.Duration) func(string) error {
	return func(text string) error {
		d, err := time.ParseDuration(text)
		if err != nil || d <= 0 {
			return errors.New("want a duration such as 30s")
		}
		*target = d
		return nil
	}
}
