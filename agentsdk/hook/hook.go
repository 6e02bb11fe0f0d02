// Package hook is the program that a coding agent runs as its hook: it reads
// the harness's payload, asks the router and prints the harness's own JSON.
//
// Harnesses go ahead when a hook crashes or is late. So this one keeps a
// shorter deadline than theirs, and answers every fault with a denial.
package hook

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

// Main runs the hook with the arguments HARNESS EVENT [flags], and returns the
// exit status. That is 0 unless the harness is unknown, and never 2, which
// would send a stopping agent back to work.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	started := time.Now()
	o, err := parseArgs(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(stdout, Usage)
		return 0
	case o.harness == nil:
		fmt.Fprintf(stderr, "hookweir: %v\n\n%s", err, Usage)
		return 1
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go cancelOnSignal(ctx, cancel) // beside the work, since it starts two threads

	call := o.read(ctx, stdin)
	var reply harness.Reply
	switch {
	case err != nil:
		reply = call.Reply(schema.Faultf(schema.CodeInvalidEvent, "the hook's command line is wrong: %v", err).Outcome())
	case call.Harness != o.harness && registered(call):
		reply = call.Reply(schema.Outcome{Decision: schema.Allow}) // its own registration judges this
	default:
		reply = o.answer(ctx, call, started)
	}
	if reply.Body != "" {
		fmt.Fprintln(stdout, string(reply.Body))
	}
	return 0
}

// cancelOnSignal turns a signal into a denial, where it would be a crash.
func cancelOnSignal(ctx context.Context, cancel func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	select {
	case <-signals:
		cancel()
	case <-ctx.Done():
	}
}

// read returns the call on standard input, or one with a fault.
func (o options) read(ctx context.Context, stdin io.Reader) *harness.Call {
	ctx, cancel := context.WithTimeout(ctx, min(schema.DefaultTimeout, o.patience(o.harness, o.harness.Point(o.event))/2))
	defer cancel()
	call, err := within(ctx, func() *harness.Call {
		payload, _ := io.ReadAll(io.LimitReader(stdin, harness.MaxPayloadSize+1)) // what is cut short does not parse
		_, _ = io.Copy(io.Discard, stdin)                                         // a broken pipe would count as a crash
		return o.harness.Read(o.event, payload)
	})
	if err != nil {
		call = o.harness.Read(o.event, nil)
		call.Fault = schema.Faultf(schema.CodeInvalidEvent, "the hook's input could not be read: %v", err)
	}
	return call
}

// answer returns the reply before the harness gives up, whatever hangs.
func (o options) answer(ctx context.Context, call *harness.Call, started time.Time) harness.Reply {
	patience := o.patience(call.Harness, call.Point)
	reserve := min(patience/4, 5*time.Second) // to withdraw an approval or write the spool
	work, cancel := context.WithDeadline(ctx, started.Add(patience-reserve))
	defer cancel()
	last, cancel := context.WithDeadline(context.WithoutCancel(ctx), started.Add(patience-reserve/3))
	defer cancel()

	call.SetProjectDir(projectDir())
	call.Event.OwnPrompt = call.Event.OwnPrompt && !o.unattended
	spare, event := *call, *call.Event // the work may still be changing the call
	spare.Event = &event
	reply, err := within(last, func() harness.Reply { return o.consult(work, call) })
	if err != nil {
		return spare.Reply(schema.Faultf(schema.CodeRouterUnreachable, "the hook did not finish: %v", err).Outcome())
	}
	return reply
}

// projectDir is the project's root. All but Codex set this variable, whatever their name.
func projectDir() string { return os.Getenv("CLAUDE_PROJECT_DIR") }

// patience is how long the harness waits for this hook.
func (o options) patience(h *harness.Harness, p *harness.Point) time.Duration {
	if p != nil && p.Event == schema.EventSessionEnd {
		return cmp.Or(o.harnessTimeout, time.Second)
	}
	return cmp.Or(o.harnessTimeout, h.Timeout)
}

// within returns what work returns, unless it panics or ctx ends first.
func within[T any](ctx context.Context, work func() T) (result T, err error) {
	done, failed := make(chan T, 1), make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				failed <- fmt.Errorf("panic: %v", cause)
			}
		}()
		done <- work()
	}()
	select {
	case result = <-done:
	case err = <-failed:
	case <-ctx.Done():
		err = ctx.Err()
	}
	return result, err
}
