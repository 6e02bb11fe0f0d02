package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/hookweir/hookweir/agentsdk"
	"github.com/hookweir/hookweir/agentsdk/hook"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/schema/bus"
	"github.com/hookweir/hookweir/schema/harness"
)

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Note    Status = "note"
	Problem Status = "problem"
)

// Finding is the result of one check.
type Finding struct {
	Status  Status `json:"status"`
	Check   string `json:"check"`
	Message string `json:"message"`
}

const (
	// probeTool is the tool that a probe says it is about to call. Nothing calls it.
	probeTool = "hookweir_doctor"
	// probeEvent proves the path to the journal where no harness is installed.
	probeEvent    schema.Name = "custom.hookweir.probe"
	probePatience             = 15 * time.Second
)

type doctor struct {
	program  []string
	router   *bus.Conn // with the strongest key at hand; nil if there is none
	findings []Finding
}

// Doctor checks the router, its hook services and each install. The program is
// that of [Program].
func Doctor(ctx context.Context, program []string) []Finding {
	d := &doctor{program: program}
	if d.checkRouter(ctx) {
		d.checkServices(ctx)
	}
	if d.router != nil {
		defer d.router.Close()
	}
	before := len(d.findings)
	for _, h := range harness.All {
		var seen []string
		installs := 0
		for _, scope := range hook.Scopes {
			switch s, err := Open(h, scope); {
			case err != nil:
				d.found(Note, h.Name, "%v", err)
			case !slices.Contains(seen, s.Path): // the project may be the home directory
				seen = append(seen, s.Path)
				if d.checkInstall(ctx, s) {
					installs++
				}
			}
		}
		if installs > 1 {
			d.found(Note, h.Name, "it is installed in %d places, so each event may be judged that often: uninstall all but one", installs)
		}
	}
	if len(d.findings) == before {
		d.found(Note, "installs", `no coding agent is set up: run "hookweir install HARNESS"`)
	}
	return d.findings
}

func (d *doctor) found(status Status, check, format string, args ...any) {
	d.findings = append(d.findings, Finding{status, check, fmt.Sprintf(format, args...)})
}

// checkRouter sends an event the way that a hook would.
func (d *doctor) checkRouter(ctx context.Context) bool {
	caller, err := whoAmI(ctx)
	if err != nil {
		d.found(Problem, "router", `%v; is "hookweir serve" running?`, err)
		return false
	}
	if !caller.Has(api.RoleAgent) {
		d.found(Problem, "router", "it answers, but the key %s has the role %s, and a hook needs an agent's", caller.Key, caller.Role)
		return true
	}
	names := append([]string{"doctor", caller.Key}, harness.Names()...)
	for _, glob := range caller.Agents {
		names = append(names, strings.NewReplacer("*", "doctor", "?", "x").Replace(glob))
	}
	agent, err := agentsdk.Connect(agentsdk.Options{Agent: names[max(slices.IndexFunc(names, caller.MayPublishAs), 0)]})
	if err != nil {
		d.found(Problem, "router", "%v", err)
		return false
	}
	defer agent.Close()
	if err := agent.Flush(ctx); err != nil {
		d.found(Problem, "spool", "%v", err)
	}
	start := time.Now()
	// Being settled, the probe is recorded and troubles no hook.
	if outcome := agent.Emit(ctx, &schema.Event{Name: probeEvent, Data: `{"reported":{"decision":"allow"}}`}); outcome.Code != "" {
		d.found(Problem, "router", "it did not record a probe (%s): %s", outcome.Code, outcome.Reason)
	} else {
		d.found(OK, "router", "it recorded a probe from the key %s in %s", caller.Key, time.Since(start).Round(100*time.Microsecond))
	}
	return true
}

func dial(urlFile string) (*bus.Conn, error) {
	address, err := bus.Locate(urlFile)
	if err != nil {
		return nil, err
	}
	return bus.Dial(address, nil)
}

func whoAmI(ctx context.Context) (api.Caller, error) {
	conn, err := dial(bus.AgentURLFile)
	if err != nil {
		return api.Caller{}, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, schema.DefaultTimeout)
	defer cancel()
	return api.WhoAmI.Call(ctx, conn, api.None{})
}

func (d *doctor) checkServices(ctx context.Context) {
	var list api.HookList
	var err error
	if d.router, err = dial(bus.AdminURLFile); err == nil {
		list, err = api.ListHooks.Call(ctx, d.router, api.None{})
	}
	if err != nil {
		d.found(Note, "services", "not checked: %v", err)
		return
	}
	before := len(d.findings)
	for _, h := range list.Hooks {
		status := Problem
		if h.Shadow {
			status = Note
		}
		if h.Down {
			d.found(status, "services", "hook %s: nothing answers as the service %s", h.Name, h.Service)
		} else if len(h.Unhandled) > 0 {
			d.found(status, "services", "hook %s: the service %s does not handle %v", h.Name, h.Service, h.Unhandled)
		}
	}
	if len(d.findings) == before {
		d.found(OK, "services", "none is down (revision %d, hooks: %d)", list.Revision, len(list.Hooks))
	}
}

func (d *doctor) checkInstall(ctx context.Context, s *Settings) (installed bool) {
	name := s.Harness.Name
	var missing []string
	var gate string
	for _, p := range s.Harness.Points {
		lines := s.commands(p.Name)
		installed = installed || len(lines) > 0
		if p.Install && len(lines) == 0 {
			missing = append(missing, p.Name)
		} else if p.Install && p.Event == schema.EventToolBefore {
			gate = lines[0]
		}
	}
	switch key := s.SwitchedOff(); {
	case key != "" && installed:
		d.found(Problem, name, "%s in %s switches the hook off", key, s.Path)
	case key != "":
		d.found(Note, name, "%s in %s switches hooks off", key, s.Path)
	case !installed:
	case s.loadable() != nil:
		d.found(Problem, name, "%v", s.loadable())
	case len(missing) > 0:
		d.found(Problem, name, `%s lacks %s: run "hookweir install %s" again`, s.Path, strings.Join(missing, ", "), name)
	default:
		status, result := d.probe(ctx, s.Harness, gate)
		d.found(status, name, "%s: %s", s.Path, result)
		if s.Harness == harness.Codex && s.Scope != hook.Managed {
			d.found(Note, name, "only Codex knows whether you have trusted the hook: see /hooks there")
		}
	}
	return installed
}

// probe runs the registered command on a tool call that never happens.
func (d *doctor) probe(ctx context.Context, h *harness.Harness, line string) (Status, string) {
	again := fmt.Sprintf(`run "hookweir install %s" again`, h.Name)
	words, err := shell.Fields(strings.TrimPrefix(line, "& "), nil)
	if err != nil || len(words) == 0 {
		return Note, "not probed, as its command is not a plain one"
	}
	path, err := exec.LookPath(words[0])
	if err != nil {
		return Problem, fmt.Sprintf("%s cannot be run (%v): %s", words[0], errors.Unwrap(err), again)
	}
	// A project's settings may come from anyone, so nothing but our own hook is run.
	self, _ := os.Executable()
	if !sameFile(path, d.program[0]) && (!sameFile(path, self) || len(words) < 2 || words[1] != "hook") {
		return Note, fmt.Sprintf("not probed, as it runs %s and not this hookweir; to change that, %s", path, again)
	}
	start, session := time.Now(), "doctor-"+schema.NewID()
	dir, _ := os.Getwd()
	run, cancel := context.WithTimeout(ctx, 2*probePatience)
	defer cancel()
	words = slices.DeleteFunc(words, func(word string) bool { return word == "--fail-open" })
	cmd := exec.CommandContext(run, path, append(words[1:], "--harness-timeout", probePatience.String())...)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":%q,"cwd":%s,"tool_name":%q,"tool_input":{}}`, session, schema.Text(dir), probeTool))
	answer, err := cmd.Output()
	switch {
	case err != nil:
		return Problem, fmt.Sprintf("the hook failed (%v): %s", err, again)
	case strings.Contains(string(answer), harness.FaultPrefix):
		_, why, _ := strings.Cut(string(answer), harness.FaultPrefix)
		why, _, _ = strings.Cut(why, ". ")
		return Problem, "a probe was denied " + strings.TrimSpace(why)
	}
	return OK, cmp.Or(d.recorded(ctx, session, start), "the hook had a probe judged")
}

// recorded says what the journal has on a probe, if this key may read it.
func (d *doctor) recorded(ctx context.Context, session string, since time.Time) string {
	if d.router == nil {
		return ""
	}
	query := api.Query{Filter: api.Filter{Sessions: []string{session}, Since: since.Add(-time.Minute), Tools: []string{probeTool}}, Limit: 1, Backward: true}
	page, err := api.ReadRecords.Call(ctx, d.router, query)
	if err != nil || len(page.Records) == 0 {
		return ""
	}
	record, err := schema.ParseRecord([]byte(page.Records[0]))
	if err != nil {
		return ""
	}
	return fmt.Sprintf("the hook had a probe judged (%s) and recorded as number %d", record.Decision, record.Sequence)
}
