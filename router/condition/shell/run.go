package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// run notes a command, follows whatever it runs in turn, and returns its output
// if the script tells.
func (w *walker) run(words []Word, in stream) stream {
	if len(words) == 0 || w.err != nil {
		return stream{}
	}
	defer func() { w.nesting-- }()
	if w.nesting++; w.nesting > maxNesting {
		w.fail(errTooDeep)
		return stream{}
	}
	if len(w.Commands) >= maxCommands {
		w.fail(errTooLong)
	}
	first, args, c := words[0], words[1:], plainCommand(words, w.dir)
	c.Input = in.text
	// Only the directory is computed in $HOME/bin/tool.
	c.computed = first.computed && !strings.Contains(first.Text[first.fixed:], "/") || first.Glob
	if strings.Contains(c.Program, "${") {
		c.Program = ""
	}
	index := len(w.Commands)
	w.Commands = append(w.Commands, c)

	w.runDefined(first, args, in)
	out := w.builtin(c.Program, args, in)
	if spec, ok := wrappers()[c.Program]; ok {
		var handed int
		out, handed = w.unwrap(c.Program, spec, args, in)
		w.Commands[index].Own = args[:len(args)-handed]
	} else if c.Program == "" {
		w.runUnknown(args, in)
	}
	if inner := w.Commands[index+1:]; len(inner) == 1 && listed(launchers, c.Program) {
		inner[0].launched = true
	} else if len(inner) > 0 {
		w.indirect = true
	}
	return out
}

// runDefined follows an alias, a function or a file that the script has made.
func (w *walker) runDefined(name Word, args []Word, in stream) {
	// Each is taken away while it is followed, so that recursion ends.
	if text, ok := w.aliases[name.Text]; ok {
		delete(w.aliases, name.Text)
		w.maybeScript(text+quoted(args), in)
		w.aliases[name.Text] = text
	}
	if function, ok := w.functions[name.Text]; ok && (len(args) > 0 || in.known) && w.spend(span(function)) {
		delete(w.functions, name.Text)
		w.with(args, func() { w.statement(function.Body, in) })
		w.functions[name.Text] = function
	}
	if len(w.written) == 0 {
		return
	}
	file := path.Clean(name.Text)
	if text, ok := w.written[file]; ok && strings.Contains(name.Text, "/") {
		delete(w.written, file)
		if first, _, _ := strings.Cut(text, "\n"); !strings.HasPrefix(first, "#!") || strings.Contains(first, "sh") {
			w.with(args, func() { w.maybeScript(text, in) })
		}
		w.written[file] = text
	}
}

func (w *walker) with(positional []Word, walk func()) {
	outer, dir := w.positional, w.dir
	w.positional = positional
	walk()
	w.positional, w.dir = outer, dir
}

// runUnknown follows $SHELL -c '...' and $SUDO sh -c '...'.
func (w *walker) runUnknown(args []Word, in stream) {
	for i, arg := range args[:max(0, len(args)-1)] {
		if arg.Text == "-c" || arg.Text == "-lc" || arg.Text == "-ic" || arg.Text == "-ec" {
			w.maybeScript(args[i+1].Text, in)
		}
	}
}

// builtin follows the programs that have a way of their own to run commands or
// to hand text on.
func (w *walker) builtin(program string, args []Word, in stream) stream {
	switch program {
	case "sh", "bash", "zsh", "dash", "ksh", "mksh", "ash", "rbash":
		w.shell(args, in, func(text string, in stream) { w.script(text, in) })
	case "fish", "csh", "tcsh", "nu":
		w.shell(args, in, w.maybeScript)
	case "powershell", "pwsh", "cmd":
		w.windowsShell(args, in)
	case "eval":
		w.indirect = true
		return w.script(join(operands(args)), in)
	case "source", ".":
		w.scriptFile(operands(args), in, w.maybeScript)
	case "trap":
		if args = operands(args); len(args) > 1 {
			w.script(args[0].Text, stream{})
		}
	case "alias":
		w.alias(args)
	case "find":
		w.find(args)
	case "cd", "pushd":
		w.changeDir(operands(args))
	case "set":
		if len(args) > 0 && args[0].Text == "--" {
			w.positional = args[1:]
		}
	case "read":
		w.indirect = true
		if names := operands(args); in.known && len(names) > 0 && w.spend(len(in.text)) {
			for line := range strings.Lines(in.text) {
				w.set(names[len(names)-1].Text, Word{Text: strings.TrimSpace(line)})
			}
		}
	default:
		return w.print(program, args, in)
	}
	return stream{}
}

// print returns the output of the programs that only repeat what they are given.
func (w *walker) print(program string, args []Word, in stream) stream {
	switch program {
	case "echo", "which":
		text := join(operands(args))
		if strings.Contains(text, `\`) {
			text = strings.ReplaceAll(text, `\n`, "\n") // as sh and echo -e do
		}
		return known(text + "\n")
	case "printf":
		w.indirect = w.indirect || len(args) > 0 && strings.HasPrefix(args[0].Text, "-v") // assigns
		return w.printf(operands(args))
	case "cat":
		var out output
		for _, file := range operands(args) {
			if file.Text == "-" {
				out.add(in)
			}
			out.add(w.contentOf(file))
		}
		if len(operands(args)) == 0 {
			return in
		}
		return w.joined(out)
	case "tee":
		for _, file := range operands(args) {
			w.save(file.Text, in, args[0].Text == "-a")
		}
		return in
	}
	return stream{}
}

func (w *walker) printf(args []Word) stream {
	if len(args) == 0 {
		return stream{}
	}
	format, values := args[0].Text, make([]string, len(args)-1)
	for i, arg := range args[1:] {
		values[i] = arg.Text
	}
	// A width could ask for any amount of padding, so such a format is not followed.
	for _, directive := range strings.Split(format, "%")[1:] {
		if strings.IndexAny(directive, "+- 0123456789") == 0 {
			return stream{}
		}
	}
	var out strings.Builder
	for w.spend(len(format)) {
		text, used, err := expand.Format(&expand.Config{}, format, append([]string{}, values[:min(len(values), len(format))]...))
		if err != nil {
			return stream{}
		}
		out.WriteString(text)
		if values = values[used:]; used == 0 || len(values) == 0 {
			break
		}
	}
	return known(out.String())
}

// operands returns what follows the leading flags.
func operands(args []Word) []Word {
	for i, arg := range args {
		if arg.Text == "--" {
			return args[i+1:]
		}
		if !isFlag(arg.Text) {
			return args[i:]
		}
	}
	return nil
}

func isFlag(text string) bool { return len(text) > 1 && text[0] == '-' }

// shell follows sh -c SCRIPT, sh FILE and a script on standard input.
func (w *walker) shell(args []Word, in stream, walk func(string, stream)) {
	var inline, fromInput bool
	for len(args) > 0 && (strings.HasPrefix(args[0].Text, "-") || strings.HasPrefix(args[0].Text, "+")) {
		flag, skip := args[0].Text, 1
		switch {
		case flag == "--version" || flag == "--help" || flag == "-n":
			return
		case flag == "--rcfile" || flag == "--init-file":
			skip++
		case flag == "--command":
			inline = true
		case !strings.HasPrefix(flag, "--"):
			inline = inline || strings.Contains(flag, "c")
			fromInput = fromInput || strings.Contains(flag, "s")
			skip += strings.Count(flag, "o") + strings.Count(flag, "O")
		}
		args = args[min(skip, len(args)):]
	}
	w.indirect = true
	switch {
	case inline && len(args) > 0:
		if len(args) > 1 {
			w.set("0", args[1])
		}
		w.with(args[min(2, len(args)):], func() { walk(args[0].Text, in) })
	case fromInput || len(args) == 0:
		w.with(args, func() { w.scriptFrom(in, walk) })
	default:
		w.scriptFile(args, in, walk)
	}
}

// scriptFrom follows a script that a shell reads. One that nobody can see, as
// from a download, is a computed command.
func (w *walker) scriptFrom(in stream, walk func(string, stream)) {
	if in.known {
		walk(in.text, stream{})
	} else if in.piped {
		w.run(w.appendComputed(nil, unknown, false), stream{})
	}
}

func (w *walker) scriptFile(words []Word, in stream, walk func(string, stream)) {
	if len(words) == 0 {
		return
	}
	w.indirect = true
	switch file, content := words[0], w.contentOf(words[0]); {
	case file.Text == "/dev/stdin" || file.Text == "/dev/fd/0":
		w.with(words[1:], func() { w.scriptFrom(in, walk) })
	case content.known:
		w.note(words)
		delete(w.written, path.Clean(file.Text))
		w.with(words[1:], func() { walk(content.text, in) })
		w.save(file.Text, content, false)
	default:
		w.run(words, in)
	}
}

// note records a command without following it.
func (w *walker) note(words []Word) {
	w.Commands = append(w.Commands, plainCommand(words, w.dir))
}

func plainCommand(words []Word, dir string) Command {
	return Command{Program: ProgramName(words[0].Text), Path: words[0], Args: words[1:], Own: words[1:], Dir: dir}
}

// windowsShell follows the simple commands that read the same in every shell.
func (w *walker) windowsShell(args []Word, in stream) {
	w.indirect = true
	start := slices.IndexFunc(args, func(arg Word) bool {
		return slices.Contains([]string{"-c", "-command", "/c", "//c", "/k"}, strings.ToLower(arg.Text))
	})
	w.maybeScript(join(args[start+1:]), in)
}

func (w *walker) alias(args []Word) {
	for _, arg := range args {
		if name, text, ok := strings.Cut(arg.Text, "="); ok {
			w.indirect = true
			w.maybeScript(text, stream{}) // an agent's shell may keep it for a later call
			put(&w.aliases, name, text)
		}
	}
}

func (w *walker) find(args []Word) {
	for len(args) > 0 {
		action := args[0].Text
		if args = args[1:]; action != "-exec" && action != "-execdir" && action != "-ok" && action != "-okdir" {
			continue
		}
		end := 0
		for end < len(args) && args[end].Text != ";" && (args[end].Text != "+" || end == 0 || args[end-1].Text != "{}") {
			end++
		}
		w.run(w.fill(args[:end], "{}", unknown), stream{})
		args = args[end:]
	}
}

// fill returns a command with the placeholder of find or xargs filled in.
func (w *walker) fill(words []Word, placeholder, value string) []Word {
	words = slices.Clone(words)
	for i, word := range words {
		if count := strings.Count(word.Text, placeholder); w.spend(1+count*len(value)) && count > 0 {
			text := strings.ReplaceAll(word.Text, placeholder, value)
			words[i] = Word{Text: text, computed: true, fixed: len(text)}
		}
	}
	return words
}

// maxDir is the longest directory that any system has.
const maxDir = 4096

func (w *walker) changeDir(args []Word) {
	target := "~"
	if len(args) > 0 {
		target = args[0].Text
	}
	switch {
	case target == "-" || len(w.dir)+len(target) > maxDir:
		w.dir = ""
	case w.dir == "" || strings.IndexAny(target, "/~$") == 0 || isWindowsPath(target):
		w.dir = target
	default:
		w.dir += "/" + target
	}
}
