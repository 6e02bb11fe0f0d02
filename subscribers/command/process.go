package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/hookweir/hookweir/schema"
)

// linger is how long the children of a program that has exited may still
// write. A filter such as tee needs that moment to pass the answer on.
const linger = 500 * time.Millisecond

var errHeld = errors.New("it exited without a verdict and left a process holding its output")

// program is a checked [Spec].
type program struct {
	path string
	args []string
	dir  string
	env  []string // besides the router's own
}

// output is what a program left behind.
type output struct {
	stdout, stderr []byte
	exit           int  // -1 after a signal
	held           bool // a child kept the output open
}

// unfinished reports whether the verdict may have been yet to come, so that
// its absence must not be read as consent.
func (o output) unfinished() bool { return o.held && !bytes.Contains(o.stdout, []byte("}")) }

func (o output) failure() error {
	ending := fmt.Sprintf("exit status %d", o.exit)
	if o.exit < 0 {
		ending = "ended by a signal"
	}
	if said := strings.TrimSpace(string(o.stderr)); said != "" {
		return fmt.Errorf("%s: %.500s", ending, said)
	}
	return errors.New(ending)
}

// run returns once the program and its process group are gone.
func (p program) run(ctx context.Context, input []byte) (output, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout := &capped{limit: schema.MaxVerdictSize, overflow: func() {
		stop(schema.Faultf(schema.CodeInvalidVerdict, "it printed more than %d bytes", schema.MaxVerdictSize))
	}}
	stderr := &capped{limit: schema.MaxReasonSize, overflow: func() {}}

	cmd := exec.CommandContext(ctx, p.path, p.args...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), p.env...)
	span := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, span)
	for name, value := range span {
		cmd.Env = append(cmd.Env, strings.ToUpper(name)+"="+value)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(input, '\n')), stdout, stderr
	cmd.WaitDelay = linger
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	ownGroup(cmd)
	if err := cmd.Start(); err != nil {
		if ctx.Err() != nil {
			return output{}, ctx.Err()
		}
		return output{}, schema.Faultf(schema.CodeHookUnavailable, "%v", err)
	}
	err := cmd.Wait()
	_ = killGroup(cmd.Process) // usually there is nobody left
	if ctx.Err() != nil && (!cmd.ProcessState.Exited() || stdout.full) {
		return output{}, context.Cause(ctx)
	}
	return output{stdout: stdout.kept, stderr: stderr.kept, exit: cmd.ProcessState.ExitCode(), held: errors.Is(err, exec.ErrWaitDelay)}, nil
}

// capped keeps the start of a stream and discards the rest.
type capped struct {
	kept     []byte
	limit    int
	full     bool
	overflow func()
}

func (c *capped) Write(b []byte) (int, error) {
	room := c.limit - len(c.kept)
	c.kept = append(c.kept, b[:min(len(b), room)]...)
	if len(b) > room {
		c.full = true
		c.overflow()
	}
	return len(b), nil
}
