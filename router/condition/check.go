package condition

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/hookweir/hookweir/router/condition/tool"
	"github.com/hookweir/hookweir/router/internal/suggest"
	"github.com/hookweir/hookweir/schema"
)

// checker finds the mistakes that CEL's types let through.
type checker struct {
	opts   Options
	scope  map[string]*shape
	tested map[string]bool // the paths that has() asks about
	err    error           // the first mistake
}

func check(tree *ast.AST, opts Options) error {
	c := &checker{opts: opts, tested: map[string]bool{}, scope: map[string]*shape{"data": dataShape(opts)}}
	for _, field := range derivedFields {
		variable, name, _ := strings.Cut(field.name, ".")
		if c.scope[variable] == nil {
			c.scope[variable] = &shape{empty: "{}", fields: map[string]*shape{}}
		}
		c.scope[variable].fields[name] = &shape{open: true}
	}
	visit(tree.Expr(), func(e ast.Expr) {
		if e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly() {
			c.tested[pathOf(e)] = true
		}
	})
	result := c.walk(tree.Expr())
	switch kind := tree.GetType(tree.Expr().ID()); {
	case c.err != nil:
		return c.err
	case kind.Kind() != types.BoolKind && kind.Kind() != types.DynKind:
		return notBoolean(kind.String())
	case result != nil && !result.open && result.empty != "false":
		return notBoolean(string(result.empty.Kind()))
	}
	return nil
}

func visit(root ast.Expr, each func(ast.Expr)) { ast.PreOrderVisit(root, ast.NewExprVisitor(each)) }

func (c *checker) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// walk checks an expression and returns its shape, if the catalog gives it one.
func (c *checker) walk(e ast.Expr) *shape {
	switch e.Kind() {
	case ast.IdentKind:
		return c.scope[e.AsIdent()]
	case ast.SelectKind:
		return c.selection(e)
	case ast.CallKind:
		return c.call(e.AsCall())
	case ast.ComprehensionKind:
		c.loop(e.AsComprehension())
	case ast.ListKind:
		for _, element := range e.AsList().Elements() {
			c.walk(element)
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			c.walk(entry.AsMapEntry().Key())
			c.walk(entry.AsMapEntry().Value())
		}
	}
	return nil
}

func (c *checker) loop(loop ast.ComprehensionExpr) {
	element, start := c.walk(loop.IterRange()).element(), c.walk(loop.AccuInit())
	outer := c.scope
	c.scope = maps.Clone(outer)
	c.scope[loop.AccuVar()], c.scope[loop.IterVar()] = start, element
	if loop.HasIterVar2() {
		c.scope[loop.IterVar()], c.scope[loop.IterVar2()] = nil, element
	}
	c.walk(loop.LoopStep())
	c.walk(loop.Result())
	c.scope = outer
}

func (c *checker) call(call ast.CallExpr) *shape {
	if call.IsMemberFunction() {
		c.walk(call.Target())
	}
	args := call.Args()
	shapes := make([]*shape, len(args))
	for i, arg := range args {
		shapes[i] = c.walk(arg)
	}
	switch call.FunctionName() {
	case shellRuns:
		if c.opts.Approves {
			c.fail(errors.New("an approve rule may not use shell.runs, which also holds for scripts that do much else; use shell.only"))
		}
	case operators.Index:
		if name, ok := args[1].AsLiteral().(types.String); ok {
			return shapes[0].field(string(name))
		}
		return shapes[0].element()
	case operators.Equals, operators.NotEquals, operators.In:
		c.comparison(args[0], args[1])
		c.comparison(args[1], args[0])
	}
	return nil
}

// comparison refuses to compare a field with a value that it never has.
func (c *checker) comparison(field, values ast.Expr) {
	candidates := []ast.Expr{values}
	if values.Kind() == ast.ListKind {
		candidates = values.AsList().Elements()
	}
	for _, candidate := range candidates {
		value, ok := candidate.AsLiteral().(types.String)
		if !ok || value == "" {
			continue
		}
		var valid []string
		switch field.AsIdent() {
		case "tool.kind":
			for _, kind := range tool.Kinds {
				valid = append(valid, string(kind))
			}
		case "event.name":
			for _, spec := range schema.Catalog() {
				valid = append(valid, string(spec.Name))
			}
			if schema.Name(value).Spec() != nil {
				continue
			}
		}
		if valid != nil && !slices.Contains(valid, string(value)) {
			c.fail(fmt.Errorf("%s is never %q; %s", field.AsIdent(), value, choices(string(value), "", valid)))
		}
	}
}

func (c *checker) selection(e ast.Expr) *shape {
	operand, name := e.AsSelect().Operand(), e.AsSelect().FieldName()
	parent := c.walk(operand)
	known := parent.field(name)
	if known == nil && parent != nil {
		c.fail(c.unknownField(parent, pathOf(operand), name))
	}
	if e.AsSelect().IsTestOnly() {
		return nil
	}
	return known
}

// unknownField says what is wrong with a field that the catalog lacks, or
// nothing if it may well be the agent's own.
func (c *checker) unknownField(parent *shape, owner, name string) error {
	valid := slices.Sorted(maps.Keys(parent.fields))
	path, fixed := owner+"."+name, owner == "tool" || owner == "event"
	slip := slices.ContainsFunc(valid, func(field string) bool { return suggest.Slip(name, field) })
	switch {
	case path == "data.outcome":
		return errors.New("data.outcome is known only in records: hooks run before there is one")
	case !fixed && !slip && (parent.open || c.tested[path]):
		return nil
	case valid == nil:
		return fmt.Errorf("%s is of type %s and has no field %q", owner, parent.empty.Kind(), name)
	}
	message := "unknown field " + path
	if owner == "data" && anyData().fields[name] != nil && len(c.opts.Events) > 0 {
		message = fmt.Sprintf("%s is not a field of %s", path, strings.Trim(fmt.Sprint(c.opts.Events), "[]"))
	}
	if fixed {
		return fmt.Errorf("%s; %s", message, choices(name, owner+".", valid))
	}
	return fmt.Errorf("%s; %s (a field of the agent's own is written %s[%q])", message, choices(name, owner+".", valid), owner, name)
}

func choices(word, prefix string, valid []string) string {
	if nearest := suggest.Nearest(word, valid); nearest != "" {
		return "did you mean " + prefix + nearest + "?"
	}
	return "choose from " + strings.Join(valid, ", ")
}

// pathOf spells a chain of selections.
func pathOf(e ast.Expr) string {
	switch e.Kind() {
	case ast.IdentKind:
		return e.AsIdent()
	case ast.SelectKind:
		return pathOf(e.AsSelect().Operand()) + "." + e.AsSelect().FieldName()
	default:
		return "(...)"
	}
}
