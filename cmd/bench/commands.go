package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hookweir/hookweir/schema"
)

// guard is the least that a hook script does: one jq call, one test, one line of log.
const guard = `input=$(cat)
command=$(jq -r .tool_input.command <<<"$input")
printf '%s\n' "$input" >>"$1"
if [[ $command == *"terraform destroy"* ]]; then
  echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"Not here."}}'
fi
`

func commands(l *lab) {
	r, events := l.router("hooks:\n"+policy("*", patterns())), toolCalls(1<<10)
	payload := func(n int) string {
		return `{"session_id":"s-1","cwd":"/srv/shop","hook_event_name":"PreToolUse","tool_name":"Bash","tool_use_id":"` + schema.NewID() +
			`","tool_input":` + string(nth(events, n).Target()) + `}`
	}
	whole := func(name string, input func(int) string, argv ...string) contender {
		return contender{name, func(n int) error {
			cmd := r.command(argv...)
			cmd.Stdin = strings.NewReader(input(n))
			out, _ := cmd.Output() // emit says deny by its exit status too
			return expectDenial(n, out)
		}}
	}
	bare := l.bare().ConnectedUrl()
	floor := contender{"a bare NATS client, packed and synced", func(n int) error {
		cmd := r.command(program("bare-hook"), bare, storePacked)
		cmd.Stdin = strings.NewReader(payload(n))
		_, err := cmd.Output()
		return err
	}}
	one := l.race("One call at a time, whole process", 1,
		whole("bash guard with jq and a log", payload, must(exec.LookPath("bash")), l.write("guard.sh", guard), filepath.Join(l.dir, "guard.log")),
		whole("hookweir-hook claude PreToolUse", payload, program("hookweir-hook"), "claude", "PreToolUse"),
		whole("hookweir hook claude PreToolUse", payload, program("hookweir"), "hook", "claude", "PreToolUse"),
		whole("hookweir emit tool.before", func(n int) string { return string(nth(events, n).Data) }, program("hookweir"), "emit", "tool.before"),
		floor)
	atLeast("bash guard / hookweir-hook", one[0].p50.over(one[1].p50), 4)
	report("bash guard / hookweir hook", one[0].p50.over(one[2].p50))
	report("bash guard / a bare NATS client", one[0].p50.over(one[4].p50))
}

// expectDenial checks that the rules, and not a fault, denied just the calls that they should.
func expectDenial(n int, out []byte) error {
	if denied(n) != bytes.Contains(out, []byte("Not here.")) || !denied(n) && bytes.Contains(out, []byte("deny")) {
		return fmt.Errorf("wrong answer: %s", out)
	}
	return nil
}
