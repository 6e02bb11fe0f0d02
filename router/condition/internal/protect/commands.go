package protect

import (
	"slices"
	"strings"

	"github.com/hookweir/hookweir/router/condition/shell"
)

func has(c shell.Command, texts ...string) bool {
	return slices.ContainsFunc(c.Args, func(arg shell.Word) bool {
		name, _, _ := strings.Cut(arg.Text, "=")
		return slices.Contains(texts, name)
	})
}

// verbs returns the first two words of a hookweir command that are neither
// flags nor their values.
func verbs(c shell.Command) (group, verb string) {
	var found []string
	for i := 0; i < len(c.Args) && len(found) < 2; i++ {
		switch text := c.Args[i].Text; {
		case !strings.HasPrefix(text, "-"):
			found = append(found, text)
		case text != "--" && text != "--json" && !strings.Contains(text, "="):
			i++
		}
	}
	found = append(found, "", "")
	return found[0], found[1]
}

// administers reports whether a command changes what hookweir enforces, keeps
// or trusts.
func administers(c shell.Command) bool {
	if c.Program != product || asksForHelp(c) {
		return false
	}
	group, verb := verbs(c)
	hidden := func(word string) bool { return strings.Contains(word, "${") }
	switch group {
	case "serve", "apply", "keys", "approvals", "login", "logout", "install", "uninstall", "backup", "restore", "console":
		return true
	case "audit":
		return !slices.Contains([]string{"", "key", "checkpoint", "export", "verify"}, verb) || has(c, "rotate", "--rotate")
	case "observers":
		return !slices.Contains([]string{"", "list", "failed"}, verb)
	case "config":
		return verb == "rollback" || hidden(verb)
	case "replay":
		return has(c, "--to")
	case "init":
		return has(c, "--force", "-f")
	}
	return hidden(group)
}

// asksForHelp is strict, because --help may also be the value of another flag.
func asksForHelp(c shell.Command) bool {
	first := slices.IndexFunc(c.Args, func(arg shell.Word) bool { return strings.HasPrefix(arg.Text, "-") })
	return first >= 0 && first == len(c.Args)-1 && (c.Args[first].Text == "--help" || c.Args[first].Text == "-h")
}

// stops reports whether a command ends the router by its name or its process id.
func (g *Guard) stops(c shell.Command) bool {
	switch c.Program {
	case "kill", "pkill", "killall", "taskkill", "stop-process", "stop-service":
		return !has(c, "-0") && (namesRouter(c) || has(c, g.pid))
	case "systemctl", "service", "launchctl", "brew", "sc", "supervisorctl", "docker", "podman", "docker-compose":
		return namesRouter(c) && has(c, "stop", "kill", "restart", "disable", "mask", "edit", "pause", "rm", "unload", "bootout", "uninstall")
	}
	return false
}

func killsUnknown(c shell.Command) bool {
	unknown := slices.ContainsFunc(c.Args, func(arg shell.Word) bool { return strings.Contains(arg.Text, "${") })
	return c.Program == "kill" && unknown && !has(c, "-0", "${!}") || c.Program == "stop-process"
}

func looksForRouter(c shell.Command) bool {
	return slices.Contains([]string{"pgrep", "pidof", "ps", "grep", "get-process"}, c.Program) && namesRouter(c)
}

// namesRouter accepts hookweir, hookweir.service and "bin/hookweir serve", but
// not a path that only passes through a directory of that name.
func namesRouter(c shell.Command) bool {
	return slices.ContainsFunc(c.Own, func(arg shell.Word) bool {
		name, _, _ := strings.Cut(patternMarks.Replace(arg.Text), " ")
		name = shell.ProgramName(name)
		return name == product || name == product+".service" || name == product+".plist"
	})
}

var patternMarks = strings.NewReplacer("[", "", "]", "", "^", "", "$", "", ".*", " ", "*", "")

// touches reports whether a command's arguments name one of the router's files.
func (g *Guard) touches(c shell.Command, dir string) bool {
	args, how := c.Own, access{}
	switch c.Program {
	case "echo", "printf", "export", "write-host", "write-output":
		return false
	case product:
		if group, _ := verbs(c); slices.Contains([]string{"check", "replay", "tail", "hooks", "doctor"}, group) {
			return false
		}
	case "grep", "egrep", "rg", "ag":
		if len(args) > 0 && !has(c, "-f", "--file", "-e", "--regexp", "--files") {
			pattern := slices.IndexFunc(args, func(arg shell.Word) bool { return !strings.HasPrefix(arg.Text, "-") })
			args = args[pattern+1:]
		}
	case "rm", "remove-item", "chown", "chmod":
		how = access{changes: true, tree: c.Program == "remove-item" || slices.ContainsFunc(args, isRecursive)}
	case "mv", "move-item":
		for _, source := range args[:max(0, len(args)-1)] {
			if g.reaches(g.resolve(dir, source.Text), access{glob: source.Glob, changes: true, tree: true}) {
				return true
			}
		}
	case "truncate", "shred", "tee":
		how.changes = true
	case "sed", "perl":
		how.changes = slices.ContainsFunc(args, func(arg shell.Word) bool {
			return strings.HasPrefix(arg.Text, "-i") || arg.Text == "-pi" || arg.Text == "--in-place"
		})
	}
	if g.landsOnOwnFile(c, dir) || strings.ContainsAny(c.Path.Text, `/\`) && g.reaches(g.resolve(dir, c.Path.Text), access{}) {
		return true
	}
	code := isInterpreter(c.Program)
	for _, arg := range args {
		if how.glob = arg.Glob; g.mentioned(arg.Text, dir, how) || code && g.quotedIn(arg.Text, dir) {
			return true
		}
	}
	return false
}

// landsOnOwnFile catches cp /tmp/hookweir.yaml ., which names the file nowhere.
func (g *Guard) landsOnOwnFile(c shell.Command, dir string) bool {
	if len(c.Own) < 2 || !slices.Contains([]string{"cp", "mv", "ln", "install", "rsync"}, c.Program) {
		return false
	}
	target := g.resolve(dir, c.Own[len(c.Own)-1].Text)
	return slices.ContainsFunc(c.Own[:len(c.Own)-1], func(source shell.Word) bool {
		return g.reaches(g.resolve(target, "./"+shell.ProgramName(source.Text)), access{})
	})
}

func isRecursive(arg shell.Word) bool {
	return arg.Text == "--recursive" || strings.HasPrefix(arg.Text, "-") && !strings.HasPrefix(arg.Text, "--") && strings.ContainsAny(arg.Text, "rR")
}

func isInterpreter(program string) bool {
	return strings.HasPrefix(program, "python") || slices.Contains([]string{"node", "deno", "bun", "ruby", "perl", "php"}, program)
}

// mentioned looks at an argument, and at the path in --file=x, of=x, @x and x:/mount.
func (g *Guard) mentioned(text, dir string, how access) bool {
	if g.reaches(g.resolve(dir, text), how) {
		return true
	}
	if !strings.ContainsAny(text, "=@:") || strings.Contains(text, "\n") || strings.HasPrefix(text, "--exclude") {
		return false
	}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("=@:,", r) }) {
		if g.reaches(g.resolve(dir, part), access{}) {
			return true
		}
	}
	return false
}

// quotedIn looks at the string literals of a program in another language. A
// bare word there is seldom a path, so it must have a slash or a dot.
func (g *Guard) quotedIn(code, dir string) bool {
	for part := range strings.FieldsFuncSeq(code, func(r rune) bool { return r == '"' || r == '\'' || r == '`' }) {
		if strings.ContainsAny(part, `/\.`) && g.reaches(g.resolve(dir, part), access{}) {
			return true
		}
	}
	return false
}
