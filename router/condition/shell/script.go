// Package shell finds the commands that a shell script would run, without
// running any of it.
package shell

import (
	"errors"
	"path"
	"strings"
)

// Script is what a script would do.
type Script struct {
	// Commands are in the order of the text. One that a wrapper, a nested shell
	// or a substitution runs has an entry of its own.
	Commands []Command
	// Files are the targets of redirections.
	Files []File

	indirect bool // it assigns, wraps, computes a word or redirects into a file
}

// Command is one run of a program.
type Command struct {
	Program string // see [ProgramName]; empty if nothing in the script tells
	Path    Word   // the program as it is written
	Args    []Word
	Own     []Word // the Args that it does not hand on as another command
	Input   string // its standard input, if the script tells
	Dir     string // where the script's own cd commands have led

	computed bool // whatever Program says, it may be any program
	launched bool // the command before it is a launcher that names it
}

// File is a file that the shell itself opens.
type File struct{ Name, Dir string }

// The limits that keep the work in proportion to the script.
const (
	maxCommands    = 500_000
	maxNesting     = 64      // commands that run commands that run commands
	maxTreeDepth   = 1000    // levels of syntax
	maxParserStack = 10_000  // frames
	baseWork       = 1 << 20 // bytes that expansions and nested scripts may come to,
	workPerByte    = 8       // and how many more for each byte of the script
)

var (
	errSyntax     = errors.New("the script does not parse")
	errTooLong    = errors.New("the script has too many commands or lines")
	errTooDeep    = errors.New("the script is nested too deeply")
	errTooComplex = errors.New("the script expands to too much text")
)

// Parse reads a script in the syntax of Bash, which covers POSIX sh.
func Parse(text string) (*Script, error) {
	done, err := takeTurn(len(text))
	if err != nil {
		return nil, err
	}
	defer done()
	w := &walker{work: baseWork + workPerByte*len(text)}
	w.script(text, stream{})
	// The parser reads these as a space or as nothing. To Bash a carriage return
	// is a letter, which changes where comments and lines end.
	if strings.Count(text, "\r") != strings.Count(text, "\r\n")-strings.Count(text, "\\\r\n") || strings.Contains(text, "\x00") {
		w.indirect = true
		w.maybeScript(strings.ReplaceAll(text, "\r", "_"), stream{})
	}
	if w.err != nil {
		return nil, w.err
	}
	return &w.Script, nil
}

// ProgramName returns a program's name without its directory or a Windows
// extension, in lower case, as the file systems of macOS and Windows see it.
func ProgramName(written string) string {
	name := strings.ToLower(written[strings.LastIndexAny(written, `/\`)+1:])
	switch extension := path.Ext(name); extension {
	case ".exe", ".cmd", ".bat", ".com":
		return strings.TrimSuffix(name, extension)
	}
	return name
}
