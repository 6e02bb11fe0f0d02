// Package command runs a program on the router's host as a hook or an
// observer. The event goes to the program's standard input and nowhere else,
// so nothing in it can become an argument or a piece of shell.
package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/hookweir/hookweir/schema"
)

// DialectClaude is the dialect of scripts written for Claude Code.
const DialectClaude = "claude"

// Spec says what to run.
type Spec struct {
	Run     []string // the program and its arguments; no shell is implied
	Dir     string   // the working directory, and the base of a relative program
	Dialect string   // empty for a CloudEvent in and a verdict out, or [DialectClaude]
}

// Hook returns the handler that runs the program for each event.
func Hook(spec Spec) (schema.Handler, error) {
	p, err := spec.program()
	if err != nil {
		return nil, err
	}
	if spec.Dialect == DialectClaude {
		return p.judgeAsClaude, nil
	}
	return p.judge, nil
}

// Observer returns the observer that runs the program for each record. Any
// exit status but 0 has the record tried again.
func Observer(spec Spec) (schema.Observer, error) {
	p, err := spec.program()
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, r *schema.Record) error {
		launched, input := p, r.Encode()
		if spec.Dialect == DialectClaude {
			launched, input = p.asClaude(&r.Event)
		}
		out, err := launched.run(ctx, input)
		if err == nil && out.exit != 0 {
			return out.failure()
		}
		return err
	}, nil
}

func (s Spec) program() (program, error) {
	if len(s.Run) == 0 || s.Run[0] == "" {
		return program{}, errors.New("run must name a program")
	}
	if s.Dialect != "" && s.Dialect != DialectClaude {
		return program{}, fmt.Errorf("dialect %q is not %q", s.Dialect, DialectClaude)
	}
	name := s.Run[0]
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		var err error
		if name, err = filepath.Abs(filepath.Join(s.Dir, name)); err != nil {
			return program{}, err
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return program{}, fmt.Errorf("cannot run %q: %w (run is a list of a program and its arguments, with no shell)", name, errors.Unwrap(err))
	}
	return program{path: path, args: s.Run[1:], dir: s.Dir}, nil
}

func (p program) judge(ctx context.Context, e *schema.Event) (schema.Verdict, error) {
	out, err := p.run(ctx, e.Encode())
	if err != nil {
		return schema.Verdict{}, err
	}
	var verdict schema.Verdict
	if answer := withoutBanner(out.stdout); len(answer) > 0 {
		verdict, err = schema.ParseVerdict(answer)
	}
	return out.settle(verdict, err)
}

// settle weighs what a program printed against how it ended. An objection
// stands in any case, since a hook that failed may be skipped.
func (o output) settle(verdict schema.Verdict, err error) (schema.Verdict, error) {
	switch {
	case err == nil && verdict.Decision != "" && !verdict.Decision.GoesAhead():
		return verdict, nil
	case o.exit != 0:
		return schema.Verdict{}, o.failure()
	case o.unfinished():
		return schema.Verdict{}, errHeld
	}
	return verdict, err
}

// withoutBanner drops what a shell profile or a runtime prints around the JSON.
func withoutBanner(stdout []byte) []byte {
	if start, end := bytes.IndexByte(stdout, '{'), bytes.LastIndexByte(stdout, '}'); start >= 0 && end > start && !bytes.HasPrefix(stdout, []byte("[{")) {
		return stdout[start : end+1]
	}
	return bytes.TrimSpace(stdout)
}
