package condition

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/hookweir/hookweir/router/condition/shell"
)

type parsedScript struct {
	text   string
	script *shell.Script
	err    error
}

// script parses a script once for all the conditions on an event.
func (in *Input) script(text string) (*shell.Script, error) {
	for _, parsed := range in.scripts {
		if parsed.text == text && (parsed.script != nil || parsed.err != nil) {
			return parsed.script, parsed.err
		}
	}
	script, err := shell.Parse(text)
	copy(in.scripts[1:], in.scripts[:])
	in.scripts[0] = parsedScript{text, script, err}
	in.parsed += len(text)
	return script, err
}

// meteredScript is script for a condition. Parsing the whole event a few times
// over is free, so that no condition pays for what all of them share.
func (in *Input) meteredScript(text string) (*shell.Script, error) {
	before := in.parsed
	script, err := in.script(text)
	if in.parsed > len(in.scripts)*len(in.event.Data) {
		in.spend(in.parsed - before)
	}
	if err == nil {
		in.spend(len(script.Commands) / 8)
	}
	return script, err
}

func (in *Input) runs(text string, p *shell.Pattern) (bool, error) {
	script, err := in.meteredScript(text)
	return err == nil && script.Runs(p), err
}

// planOnly plans a call of shell.only.
func (p *planner) planOnly(call interpreter.InterpretableCall) (step, error) {
	subject, list := call.Args()[0], call.Args()[1]
	compile := remembering(p.literals, shell.ParsePattern)
	patternsOf := func(value ref.Val) ([]*shell.Pattern, ref.Val) {
		commands, ok := value.(traits.Lister)
		if !ok {
			return nil, types.MaybeNoSuchOverloadErr(value)
		}
		patterns := make([]*shell.Pattern, sizeOf(commands))
		for i := range patterns {
			text, failure := textOf(shellOnly, commands.Get(types.Int(i)))
			if failure != nil {
				return nil, failure
			}
			var err error
			if patterns[i], err = compile(text); err != nil {
				return nil, types.WrapErr(err)
			}
		}
		return patterns, nil
	}
	if constant, ok := list.(interpreter.InterpretableConst); ok {
		patterns, failure := patternsOf(constant.Value())
		if err, ok := failure.(*types.Err); ok {
			return nil, err
		}
		patternsOf = func(ref.Val) ([]*shell.Pattern, ref.Val) { return patterns, nil } //nolint:unparam // it stands in for the function above
	}
	return &node{call.ID(), func(frame *interpreter.ExecutionFrame) ref.Val {
		text, failure := textOf(shellOnly, subject.Exec(frame))
		if failure != nil {
			return failure
		}
		patterns, failure := patternsOf(list.Exec(frame))
		if failure != nil {
			return failure
		}
		script, err := inputOf(frame).meteredScript(text)
		return answer(err == nil && script.Only(patterns), err)
	}}, nil
}
