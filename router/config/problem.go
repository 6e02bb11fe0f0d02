package config

import (
	"fmt"
	"strings"
)

// Problem is one thing that is wrong with a config.
type Problem struct {
	File    string
	Line    int // zero if it is about the whole file
	Message string
}

func (p Problem) String() string {
	switch {
	case p.File != "" && p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	case p.File != "":
		return p.File + ": " + p.Message
	case p.Line > 0:
		return fmt.Sprintf("line %d: %s", p.Line, p.Message)
	default:
		return p.Message
	}
}

// Problems are in the order of their lines. As an error, they refuse a config.
type Problems []Problem

// Lines returns each problem as text.
func (ps Problems) Lines() []string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return lines
}

func (ps Problems) Error() string { return strings.Join(ps.Lines(), "\n") }
