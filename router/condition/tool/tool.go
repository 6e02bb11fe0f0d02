// Package tool describes a tool call in terms that hold for every agent, so
// that one rule covers Bash, Shell and run_shell_command alike.
package tool

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hookweir/hookweir/schema"
)

// Call is a tool call as conditions see it.
type Call struct {
	Name    string // as the agent sent it
	Kind    Kind
	Server  string   // the MCP server, if the name tells
	Command string   // the script of a tool that runs one
	Paths   []string // the files and directories that the arguments name; see [Resolve]
	Dir     string   // where relative paths start
}

// Describe reads a call that was made in the directory cwd.
func Describe(name string, arguments schema.JSON, cwd string) Call {
	if name == "" {
		return Call{}
	}
	server, own, isMCP := splitMCP(name)
	own = strings.ToLower(own)
	call := Call{Name: name, Kind: kindOf(own), Server: server, Dir: Resolve("", cwd)}
	if call.Kind == Shell {
		call.readCommand(arguments)
	} else {
		call.readPaths(arguments, own == "apply_patch" || own == "applypatch")
	}
	if isMCP {
		call.Kind = MCP
	}
	return call
}

func (c *Call) readCommand(arguments schema.JSON) {
	var scripts []string
	var extra schema.JSON
	for key, value := range arguments.Members() {
		switch key {
		case "command", "cmd", "script", "commandLine", "command_line", "argv":
			scripts = append(scripts, scriptOf(value))
		case "commands":
			for command := range oneOrMany(value) {
				scripts = append(scripts, scriptOf(command))
			}
		case "args":
			extra = value
		case "workdir", "cwd", "dir_path", "directory", "working_directory":
			c.Dir = cmp.Or(Resolve(c.Dir, value.Text()), c.Dir)
		}
	}
	// Which of several keys the tool obeys is unknown, so all of them count.
	c.Command = strings.Join(scripts, "\n")
	if args := scriptOf(extra); args != "" {
		c.Command = strings.TrimLeft(c.Command+" "+args, " ")
	}
}

// scriptOf returns a script as it is, and an argument vector as the script
// that runs it.
func scriptOf(command schema.JSON) string {
	if command.Kind() != schema.Array {
		return command.Text()
	}
	var argv []string
	for word := range command.Elements() {
		argv = append(argv, word.Text())
	}
	// This is how agents that have no shell of their own hand over a script.
	if len(argv) == 3 && slices.Contains(plainShells, argv[0]) && (argv[1] == "-c" || argv[1] == "-lc") {
		return argv[2]
	}
	for i, word := range argv {
		word, _, _ = strings.Cut(word, "\x00")           // where a program's argument ends
		argv[i], _ = syntax.Quote(word, syntax.LangBash) // fails only on a null byte
	}
	return strings.Join(argv, " ")
}

var plainShells = []string{"sh", "bash", "zsh", "/bin/sh", "/bin/bash", "/bin/zsh", "/usr/bin/bash", "/usr/bin/zsh"}
