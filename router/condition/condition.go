// Package condition compiles and evaluates the "when" of hooks, observers and
// queries: CEL over an event's data, its attributes and its tool call.
package condition

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"weak"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"

	"github.com/hookweir/hookweir/schema"
)

// Options say where a condition is used, and so what it may refer to.
type Options struct {
	Events   []schema.Name // the events that it is tested on; none means any
	Approves bool          // it belongs to a rule that approves
	Records  bool          // it is tested on records, so it may read data.outcome
}

// Condition is a test of an event. It is safe for concurrent use.
type Condition struct {
	source string
	test   func(*Input) (bool, error)
}

// Match reports whether the condition holds. A nil condition always does.
func (c *Condition) Match(in *Input) (bool, error) {
	if c == nil {
		return true, nil
	}
	return c.test(in)
}

// String returns the condition as it was written.
func (c *Condition) String() string {
	if c == nil {
		return ""
	}
	return c.source
}

// compiled holds the conditions that are in use, so that hooks with the same
// expression share one and a reload compiles only what changed.
var compiled sync.Map // cacheKey to weak.Pointer[Condition]

type cacheKey struct{ expr, options string }

// Compile checks an expression and prepares it for evaluation. The error is one
// line that names the cause.
func Compile(expr string, opts Options) (*Condition, error) {
	key := cacheKey{expr, fmt.Sprint(opts)}
	if entry, ok := compiled.Load(key); ok {
		if c := entry.(weak.Pointer[Condition]).Value(); c != nil {
			return c, nil
		}
	}
	program, err := compile(expr, opts)
	if err != nil {
		return nil, err
	}
	c := &Condition{source: expr, test: func(in *Input) (bool, error) { return evaluate(program, in) }}
	entry := weak.Make(c)
	compiled.Store(key, entry)
	runtime.AddCleanup(c, func(key cacheKey) { compiled.CompareAndDelete(key, entry) }, key)
	return c, nil
}

func compile(expr string, opts Options) (cel.Program, error) {
	if strings.TrimSpace(expr) == "" {
		return nil, errors.New("the condition is empty")
	}
	lang, err := language()
	if err != nil {
		return nil, err
	}
	tree, err := lang.compile(expr)
	if err != nil {
		return nil, err
	}
	if err := check(tree.NativeRep(), opts); err != nil {
		return nil, err
	}
	return lang.env.Program(tree, cel.EvalOptions(cel.OptOptimize), cel.CustomDecoratorV2(newPlanner(lang, tree.NativeRep()).decorate))
}

func evaluate(program cel.Program, in *Input) (bool, error) {
	in.refill()
	if in.frame == nil {
		in.frame, _ = interpreter.NewExecutionFrame((*variables)(in)) // it takes any activation
	}
	result, _, err := program.Eval(in.frame)
	if err != nil {
		return false, explainFailure(err)
	}
	holds, ok := result.(types.Bool)
	if !ok {
		return false, notBoolean(result.Type().TypeName())
	}
	return bool(holds), nil
}

func notBoolean(kind string) error {
	return fmt.Errorf("the condition must be true or false, but is of type %s", kind)
}

func explainFailure(err error) error {
	switch text := err.Error(); {
	case strings.HasPrefix(text, "no such key"):
		return fmt.Errorf("%w (test for it with has() first)", err)
	case strings.HasPrefix(text, "no such overload"):
		return fmt.Errorf("a value in the event has a type that the condition does not expect (%w)", err)
	}
	return err
}
