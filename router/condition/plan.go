package condition

import (
	"fmt"
	"sync"
	"unique"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/hookweir/hookweir/router/condition/shell"
)

type step = interpreter.InterpretableV2

// node is a step of a program that has hookweir's code in place of CEL's.
type node struct {
	id   int64
	exec func(*interpreter.ExecutionFrame) ref.Val
}

func (n *node) ID() int64                                      { return n.id }
func (n *node) Exec(frame *interpreter.ExecutionFrame) ref.Val { return n.exec(frame) }
func (n *node) Eval(a interpreter.Activation) ref.Val          { return interpreter.EvalActivation(a, n.exec) }

// planner replaces the steps of one program that need the Input: those that
// share work between conditions, and those that could run away.
type planner struct {
	*dialect
	rounds   map[int64]int // by the id of a loop's test, the cost of one round
	literals []string
	subjects map[int64]string // by the id of a call, the field of data that is its first argument
}

func newPlanner(d *dialect, tree *ast.AST) *planner {
	p := &planner{dialect: d, rounds: map[int64]int{}, subjects: map[int64]string{}}
	visit(tree.Expr(), func(e ast.Expr) {
		if text, ok := e.AsLiteral().(types.String); ok {
			p.literals = append(p.literals, string(text))
		} else if e.Kind() == ast.ComprehensionKind {
			loop := e.AsComprehension()
			visit(loop.LoopStep(), func(ast.Expr) { p.rounds[loop.LoopCondition().ID()]++ })
		} else if call := e.AsCall(); call.IsMemberFunction() {
			p.subjects[e.ID()] = dataPath(call.Target())
		} else if len(call.Args()) > 0 {
			p.subjects[e.ID()] = dataPath(call.Args()[0])
		}
	})
	return p
}

// dataPath spells an expression such as data.arguments.command, and no other kind.
func dataPath(e ast.Expr) string {
	if e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() {
		if parent := dataPath(e.AsSelect().Operand()); parent != "" {
			return parent + "\x00" + e.AsSelect().FieldName()
		}
	} else if e.AsIdent() == "data" {
		return "data"
	}
	return ""
}

// subjectOf returns a call's first argument. Rule after rule tests the same
// field, so the Input keeps the last one that was looked up.
func (p *planner) subjectOf(call interpreter.InterpretableCall) func(*Input, *interpreter.ExecutionFrame) ref.Val {
	subject, path := call.Args()[0], unique.Make(p.subjects[call.ID()])
	if path.Value() == "" || len(p.rounds) > 0 { // a loop's variable may be called data too
		return func(_ *Input, frame *interpreter.ExecutionFrame) ref.Val { return subject.Exec(frame) }
	}
	return func(in *Input, frame *interpreter.ExecutionFrame) ref.Val {
		if in.subjectPath == path {
			return in.subject
		}
		value := subject.Exec(frame)
		if !types.IsError(value) {
			in.subjectPath, in.subject = path, value
		}
		return value
	}
}

func (p *planner) decorate(s step) (step, error) {
	if cost, ok := p.rounds[s.ID()]; ok {
		return &node{s.ID(), func(frame *interpreter.ExecutionFrame) ref.Val {
			inputOf(frame).spend(cost)
			return s.Exec(frame)
		}}, nil
	}
	call, ok := s.(interpreter.InterpretableCall)
	if !ok {
		return s, nil
	}
	switch name := call.Function(); name {
	case overloads.Matches:
		return textTest(p, call, compilePattern, (*Input).matches)
	case shellRuns:
		return textTest(p, call, shell.ParsePattern, (*Input).runs)
	case shellOnly:
		return p.planOnly(call)
	case operators.Add, operators.Subtract, operators.Multiply, operators.Divide:
		return p.metered(call, promote), nil
	case "regex.extract", "regex.extractAll", "regex.replace":
		if pattern, ok := constantText(call.Args()[1]); ok {
			if _, err := compilePattern(pattern); err != nil {
				return nil, err
			}
		}
	}
	// Outside a loop, a call that is linear in its arguments needs no meter.
	if growth := growthOf(call.Function()); growth == steep || growth == linear && len(p.rounds) > 0 {
		return p.metered(call, func([]ref.Val) {}), nil
	}
	return s, nil
}

// metered returns a call that pays before it runs.
func (p *planner) metered(call interpreter.InterpretableCall, adjust func([]ref.Val)) step {
	name, args := call.Function(), call.Args()
	code := p.overloads[call.OverloadID()]
	if code == nil {
		code = p.overloads[name]
	}
	if code == nil || code.NonStrict || len(args) == 0 {
		return call
	}
	return &node{call.ID(), func(frame *interpreter.ExecutionFrame) ref.Val {
		values := make([]ref.Val, len(args))
		for i, arg := range args {
			if values[i] = arg.Exec(frame); types.IsError(values[i]) {
				return values[i]
			}
		}
		adjust(values)
		inputOf(frame).spend(costOf(name, values))
		return invoke(code, values)
	}}
}

func invoke(code *functions.Overload, args []ref.Val) ref.Val {
	switch {
	case code.OperandTrait != 0 && !args[0].Type().HasTrait(code.OperandTrait):
		return types.NoSuchOverloadErr()
	case len(args) == 1 && code.Unary != nil:
		return code.Unary(args[0])
	case len(args) == 2 && code.Binary != nil:
		return code.Binary(args[0], args[1])
	default:
		return code.Function(args...)
	}
}

// promote lets arithmetic mix an integer with a decimal: JSON has one kind of
// number, and a price is 10 in one call and 9.5 in the next.
func promote(operands []ref.Val) {
	for i, operand := range operands {
		if n, ok := operand.(types.Int); ok && operands[1-i].Type() == types.DoubleType {
			operands[i] = types.Double(n)
		}
	}
}

// textTest plans a call that tests a text against a pattern.
func textTest[P any](p *planner, call interpreter.InterpretableCall, compile func(string) (*P, error), test func(*Input, string, *P) (bool, error)) (_ step, err error) {
	name, subject, source := call.Function(), p.subjectOf(call), call.Args()[1]
	var constant *P
	if text, ok := constantText(source); !ok {
		compile = remembering(p.literals, compile)
	} else if constant, err = compile(text); err != nil {
		return nil, err
	}
	return &node{call.ID(), func(frame *interpreter.ExecutionFrame) ref.Val {
		in := inputOf(frame)
		text, failure := textOf(name, subject(in, frame))
		if failure != nil {
			return failure
		}
		if constant != nil {
			return answer(test(in, text, constant))
		}
		written, failure := textOf(name, source.Exec(frame))
		if failure != nil {
			return failure
		}
		pattern, err := compile(written)
		if err != nil {
			return types.WrapErr(err)
		}
		return answer(test(in, text, pattern))
	}}, nil
}

// remembering compiles each of an expression's own literals once at most, as
// when a loop goes through a list of patterns. It keeps nothing from an event.
func remembering[P any](literals []string, compile func(string) (P, error)) func(string) (P, error) {
	known := make(map[string]func() (P, error), len(literals))
	for _, text := range literals {
		known[text] = sync.OnceValues(func() (P, error) { return compile(text) })
	}
	return func(text string) (P, error) {
		if once, ok := known[text]; ok {
			return once()
		}
		return compile(text)
	}
}

func constantText(s step) (string, bool) {
	constant, ok := s.(interpreter.InterpretableConst)
	if !ok {
		return "", false
	}
	text, ok := constant.Value().(types.String)
	return string(text), ok
}

func textOf(function string, value ref.Val) (text string, failure ref.Val) {
	switch value := value.(type) {
	case types.String:
		return string(value), nil
	case *types.Err:
		return "", value
	}
	return "", types.WrapErr(fmt.Errorf("%s takes a string, but was given a value of type %s", function, value.Type().TypeName()))
}

func answer(holds bool, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Bool(holds)
}
