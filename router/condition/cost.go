package condition

import (
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// A condition's budget is counted in steps, each about one operator. It grows
// with the event, so work that is linear in the event always fits. Counting
// steps and not time gives every router, and every replay, the same answer.
const (
	baseBudget    = 2_000_000
	budgetPerByte = 8

	bytesPerStep       = 64 // of text that a function scans
	costlyBytesPerStep = 8  // of text that is built, parsed or given to a regular expression
)

func (in *Input) refill() { in.budget = baseBudget + budgetPerByte*len(in.event.Data) }

// spend ends the evaluation once the budget is used up. An error value would
// not do: CEL's loops and logic go on past one.
func (in *Input) spend(steps int) {
	if in.budget -= steps; in.budget < 0 {
		panic(interpreter.EvalCancelledError{
			Cause:   interpreter.CostLimitExceeded,
			Message: "the condition went over its cost limit; look for a loop inside a loop",
		})
	}
}

// growth is how the work of a function grows with its arguments.
type growth int

const (
	flat growth = iota
	linear
	steep
)

func growthOf(function string) growth {
	switch function {
	case "replace", "regex.replace", "join", "distinct", "lists.range", "sets.contains", "sets.intersects", "sets.equivalent":
		return steep
	case operators.In:
		return linear
	case "startsWith", "endsWith", "first", "last", "cel.@mapInsert":
		return flat
	}
	if _, isOperator := operators.FindReverse(function); isOperator || strings.HasPrefix(function, "@not") {
		return flat
	}
	return linear
}

func costOf(function string, args []ref.Val) int {
	first, last := sizeOf(args[0]), sizeOf(args[len(args)-1])
	switch function {
	case "distinct", "sets.contains", "sets.intersects", "sets.equivalent":
		return first * last
	case "lists.range":
		count, _ := args[0].(types.Int)
		return max(int(count), 0)
	case "join":
		if len(args) == 1 {
			return first
		}
		return first + first*last/costlyBytesPerStep
	case "replace", "regex.replace":
		count := first
		text, _ := args[0].(types.String)
		if old, ok := args[1].(types.String); ok && function == "replace" {
			count = strings.Count(string(text), string(old))
		} else {
			count /= costlyBytesPerStep // a guess: only the search itself can tell
		}
		return (first + count*sizeOf(args[2])) / costlyBytesPerStep
	case "split", "regex.extract", "regex.extractAll":
		return first / costlyBytesPerStep
	case operators.Add, "size":
		if _, isList := args[0].(traits.Lister); isList {
			return 1
		}
	}
	cost := 0
	for _, arg := range args {
		if _, isList := arg.(traits.Lister); isList {
			cost += sizeOf(arg)
		} else {
			cost += sizeOf(arg) / bytesPerStep
		}
	}
	return cost
}

// sizeOf returns the bytes in a text or the elements in a list.
func sizeOf(value ref.Val) int {
	switch value := value.(type) {
	case types.String:
		return len(value)
	case types.Bytes:
		return len(value)
	case traits.Lister:
		return int(value.Size().(types.Int))
	}
	return 0
}
