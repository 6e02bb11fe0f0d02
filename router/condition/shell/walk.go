package shell

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// walker goes through a script once, in the order of its text. It takes every
// branch, and remembers what the script itself defines.
type walker struct {
	Script
	err     error
	work    int // bytes left; see baseWork
	marks   int // see maxMarks
	depth   int // of the syntax tree
	nesting int // of commands

	dir        string
	positional []Word
	variables  map[string][]string // the values that each may have
	aliases    map[string]string
	functions  map[string]*syntax.FuncDecl
	written    map[string]string // the text of files that the script writes
}

// stream is what flows into or out of a command.
type stream struct {
	text  string
	known bool
	piped bool // something is attached, known or not
}

func known(text string) stream { return stream{text, true, true} }

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// spend reports whether the walk may go on after this much more work.
func (w *walker) spend(bytes int) bool {
	if w.work -= bytes; w.work < 0 {
		w.fail(errTooComplex)
	}
	return w.err == nil
}

func (w *walker) script(text string, in stream) stream {
	if !w.spend(len(text)) {
		return stream{}
	}
	file, err := parse(text, &w.marks)
	if err != nil {
		w.fail(err)
		return stream{}
	}
	return w.list(file.Stmts, in)
}

// maybeScript walks text that may be in another language.
func (w *walker) maybeScript(text string, in stream) {
	if w.err != nil {
		return
	}
	w.script(text, in)
	if errors.Is(w.err, errSyntax) {
		w.err = nil
	}
}

// list walks statements that share their input and output.
func (w *walker) list(statements []*syntax.Stmt, in stream) stream {
	var out output
	for _, statement := range statements {
		out.add(w.statement(statement, in))
	}
	return w.joined(out)
}

// output gathers what several commands are known to print.
type output []string

func (o *output) add(s stream) {
	if s.known {
		*o = append(*o, s.text)
	}
}

func (w *walker) joined(o output) stream {
	for _, text := range o[min(1, len(o)):] {
		if !w.spend(len(text)) {
			return stream{}
		}
	}
	return stream{text: strings.Join(o, ""), known: len(o) > 0}
}

func (w *walker) subshell(statements []*syntax.Stmt, in stream) stream {
	defer func(dir string) { w.dir = dir }(w.dir)
	return w.list(statements, in)
}

func (w *walker) descend() bool {
	if w.depth++; w.depth > maxTreeDepth {
		w.fail(errTooDeep)
	}
	return w.err == nil
}

func (w *walker) statement(s *syntax.Stmt, in stream) stream {
	defer func() { w.depth-- }()
	if !w.descend() || s == nil {
		return stream{}
	}
	var saves []*syntax.Redirect
	var targets []Word
	for _, redirect := range s.Redirs {
		if target, isOutput := w.redirect(redirect, &in); isOutput {
			saves, targets = append(saves, redirect), append(targets, target)
		}
	}
	out := w.command(s.Cmd, in)
	for i, redirect := range saves {
		w.save(targets[i].Text, out, redirect.Op == syntax.AppOut || redirect.Op == syntax.AppAll)
		if readers := targets[i].readers; readers != nil && out.known && w.spend(span(readers)) {
			w.subshell(readers.Stmts, known(out.text))
		}
	}
	return out
}

func span(node syntax.Node) int { return int(node.End().Offset() - node.Pos().Offset()) }

func (w *walker) redirect(r *syntax.Redirect, in *stream) (target Word, isOutput bool) {
	if r.N != nil && strings.HasPrefix(r.N.Value, "{") {
		w.indirect = true // {name}>file assigns
	}
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		*in = known(w.document(r))
		return Word{}, false
	}
	target = w.word(r.Word)
	switch r.Op {
	case syntax.WordHdoc:
		*in = known(target.Text + "\n")
		return Word{}, false
	case syntax.DplIn, syntax.DplOut:
		if strings.Trim(target.Text, "0123456789-") == "" {
			return Word{}, false
		}
	}
	w.Files = append(w.Files, File{target.Text, w.dir})
	if r.Op == syntax.RdrIn {
		*in = w.contentOf(target)
		w.indirect = w.indirect || strings.HasPrefix(target.Text, "/dev/") && target.Text != "/dev/null" // such as /dev/tcp
		return Word{}, false
	}
	w.indirect = w.indirect || target.Text != "/dev/null"
	return target, true
}

func (w *walker) save(name string, content stream, appends bool) {
	if !content.known {
		return
	}
	if name = path.Clean(name); appends && w.spend(len(w.written[name])/appendDiscount) {
		content.text = w.written[name] + content.text
	}
	put(&w.written, name, content.text)
}

// appendDiscount reflects that copying text is far cheaper than parsing it.
const appendDiscount = 64

func (w *walker) contentOf(file Word) stream {
	if text, ok := w.written[path.Clean(file.Text)]; ok {
		return known(text)
	}
	if file.content != nil {
		return known(*file.content)
	}
	return stream{piped: true}
}

func (w *walker) command(command syntax.Command, in stream) stream {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		for _, assign := range c.Assigns {
			w.assign(assign)
		}
		return w.run(w.fields(c.Args), in)
	case *syntax.BinaryCmd:
		return w.chain(c, in)
	case *syntax.Block:
		return w.list(c.Stmts, in)
	case *syntax.Subshell:
		return w.subshell(c.Stmts, in)
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			w.list(c.Cond, in)
			w.list(c.Then, in)
		}
	case *syntax.WhileClause:
		w.list(c.Cond, in)
		w.list(c.Do, in)
	case *syntax.ForClause:
		w.indirect = true
		if loop, ok := c.Loop.(*syntax.WordIter); ok {
			w.set(loop.Name.Value, w.fields(loop.Items)...)
		} else {
			w.search(c.Loop, in)
		}
		w.list(c.Do, in)
	case *syntax.FuncDecl:
		w.indirect = true
		w.subshell([]*syntax.Stmt{c.Body}, stream{})
		if c.Name != nil {
			put(&w.functions, c.Name.Value, c)
		}
	case *syntax.DeclClause:
		w.run(w.declare(c), in)
	default:
		w.indirect = true
		w.search(c, in)
	}
	return stream{}
}

// chain walks a && b | c || d. Its tree leans left and is as deep as it is long.
func (w *walker) chain(last *syntax.BinaryCmd, in stream) stream {
	links := append(make([]*syntax.BinaryCmd, 0, 8), last)
	for {
		left := links[len(links)-1].X
		next, ok := left.Cmd.(*syntax.BinaryCmd)
		if !ok || len(left.Redirs) > 0 {
			break
		}
		links = append(links, next)
	}
	var all output
	out := w.statement(links[len(links)-1].X, in)
	for _, link := range slices.Backward(links) {
		if link.Op == syntax.Pipe || link.Op == syntax.PipeAll {
			out.piped = true
			out = w.statement(link.Y, out)
		} else {
			all.add(out)
			out = w.statement(link.Y, in)
		}
	}
	all.add(out)
	return w.joined(all)
}

// search walks whatever commands lie inside a node of any other kind.
func (w *walker) search(root syntax.Node, in stream) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			w.statement(statement, in)
			return false
		}
		if node == nil {
			w.depth--
			return true
		}
		return w.descend()
	})
}

// declare returns export, local and the like as the words of a command.
func (w *walker) declare(c *syntax.DeclClause) []Word {
	w.indirect = true
	words := []Word{{Text: c.Variant.Value}}
	for _, assign := range c.Args {
		words = append(words, w.assign(assign))
	}
	return words
}

// assign notes a variable's value, and returns its name as a word.
func (w *walker) assign(a *syntax.Assign) Word {
	w.indirect = true
	if a.Index != nil {
		w.search(a.Index, stream{})
	}
	var values []Word
	if a.Value != nil {
		values = append(values, w.word(a.Value))
	}
	if a.Array != nil {
		for _, element := range a.Array.Elems {
			if element.Index != nil {
				w.search(element.Index, stream{})
			}
			if element.Value != nil {
				values = append(values, w.word(element.Value))
			}
		}
	}
	if a.Name == nil {
		return Word{Text: join(values)}
	}
	if old := w.variables[a.Name.Value]; a.Append && a.Array == nil && len(old) > 0 && len(values) > 0 {
		w.spend(len(old[len(old)-1]) / appendDiscount)
		values[0].Text = old[len(old)-1] + values[0].Text
	}
	w.set(a.Name.Value, values...)
	return Word{Text: a.Name.Value}
}

// maxValues is how many of a variable's values are kept, the latest ones.
const maxValues = 32

// set adds to the values that a variable may have. The old ones stay, because
// the new assignment may be in a branch that is not taken.
func (w *walker) set(name string, values ...Word) {
	all := w.variables[name]
	for _, value := range values {
		all = append(all, value.Text)
	}
	put(&w.variables, name, all[max(0, len(all)-maxValues):])
}
