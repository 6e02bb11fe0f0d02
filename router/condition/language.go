package condition

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/ext"

	"github.com/hookweir/hookweir/router/internal/suggest"
)

// The functions that hookweir adds to CEL. The planner supplies their code.
const (
	shellRuns = "shell.runs"
	shellOnly = "shell.only"
)

// dialect is CEL with hookweir's variables and functions.
type dialect struct {
	env       *cel.Env
	overloads map[string]*functions.Overload // the library's code, by overload or function
}

var language = sync.OnceValues(func() (*dialect, error) {
	object := cel.MapType(cel.StringType, cel.DynType)
	options := []cel.EnvOption{
		cel.Variable("data", object), cel.Variable("event", object), cel.Variable("tool", object),
		cel.Function(shellRuns, cel.Overload("shell_runs", []*cel.Type{cel.StringType, cel.StringType}, cel.BoolType)),
		cel.Function(shellOnly, cel.Overload("shell_only", []*cel.Type{cel.StringType, cel.ListType(cel.StringType)}, cel.BoolType)),
		cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), cel.EnableIdentifierEscapeSyntax(),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		ext.Strings(), ext.Lists(), ext.Sets(), ext.Math(), ext.Bindings(), ext.TwoVarComprehensions(),
		ext.Encoders(), ext.Regex(), ext.Network(),
	}
	// Declared under its full name, a field has a type and is found in one step.
	for _, field := range derivedFields {
		options = append(options, cel.Variable(field.name, field.kind))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	d := &dialect{env: env, overloads: map[string]*functions.Overload{}}
	for _, function := range env.Functions() {
		bindings, err := function.Bindings()
		if err != nil {
			return nil, err
		}
		for _, binding := range bindings {
			d.overloads[binding.Operator] = binding
		}
	}
	return d, nil
})

// compile parses an expression and checks its types. CEL refuses an operator
// between an integer and a decimal, as in amount * 1.5 == 750; such a one is
// left to run time, which handles it.
func (d *dialect) compile(expr string) (*cel.Ast, error) {
	for relaxed := map[int64]bool{}; ; {
		tree, issues := d.env.Parse(expr)
		if issues.Err() == nil {
			relax(tree.NativeRep(), relaxed)
			tree, issues = d.env.Check(tree)
		}
		if issues.Err() == nil {
			return tree, nil
		}
		issue := issues.Errors()[0]
		mixed := strings.HasSuffix(issue.Message, "_' applied to '(int, double)'") || strings.HasSuffix(issue.Message, "_' applied to '(double, int)'")
		if !mixed || relaxed[issue.ExprID] || strings.Contains(issue.Message, operators.Modulo) {
			return nil, d.explain(issue)
		}
		relaxed[issue.ExprID] = true
	}
}

// relax hides from the checker the types of the operands of some calls.
func relax(tree *ast.AST, calls map[int64]bool) {
	if len(calls) == 0 {
		return
	}
	factory, id := ast.NewExprFactory(), ast.MaxID(tree)
	visit(tree.Expr(), func(e ast.Expr) {
		if calls[e.ID()] {
			var operands []ast.Expr
			for _, operand := range e.AsCall().Args() {
				id++
				operands = append(operands, factory.NewCall(id, "dyn", operand))
			}
			e.SetKindCase(factory.NewCall(e.ID(), e.AsCall().FunctionName(), operands...))
		}
	})
}

// explain puts the compiler's complaint on one line, with a suggestion.
func (d *dialect) explain(issue *cel.Error) error {
	message := issue.Message
	if found := regexp.MustCompile(`^undeclared reference to '(.*?)'`).FindStringSubmatch(message); found != nil {
		message = d.unknownName(found[1])
	} else if strings.Contains(message, "token recognition error") && strings.Contains(message, `\`) {
		message += `; a backslash is written twice, or once in a raw string such as r"\d+"`
	}
	message = strings.ReplaceAll(message, "\n", " ")
	switch line, column := issue.Location.Line(), issue.Location.Column()+1; {
	case line < 1:
		return errors.New(message)
	case line == 1:
		return fmt.Errorf("%s (column %d)", message, column)
	default:
		return fmt.Errorf("%s (line %d of the condition, column %d)", message, line, column)
	}
}

func (d *dialect) unknownName(name string) string {
	if name == "shell" {
		return "the shell functions are " + shellRuns + " and " + shellOnly
	}
	message := fmt.Sprintf("unknown name %q", name)
	if anyData().fields[name] != nil {
		return message + "; did you mean data." + name + "?"
	}
	names := append([]string{"data", "event", "tool", "shell"}, slices.Sorted(maps.Keys(d.env.Functions()))...)
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return message + "; did you mean " + nearest + "?"
	}
	return message + "; a condition reads data, event and tool, and text goes in quotes"
}
