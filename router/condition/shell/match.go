package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Pattern is a program and some arguments, such as "git push --force".
type Pattern struct {
	program string
	words   []string // as written, the program first
	dialect dialect
	letters letters    // the short flags, however they are grouped
	others  []argument // all other arguments
}

// argument is an operand, or a long flag and the value that it must have.
type argument struct {
	text, value string
	path        string // text, cleaned as a path
	tail        string // how every spelling of that path ends, but for slashes and dots
	after       string // the word before it, to which an equals sign may join it
}

// ParsePattern reads a pattern, which is quoted like a command.
func ParsePattern(text string) (*Pattern, error) {
	file, err := parse(text, new(int))
	if err != nil {
		return nil, fmt.Errorf("bad command %.80q: %w", text, err)
	}
	var words []Word
	if len(file.Stmts) == 1 {
		s := file.Stmts[0]
		w := &walker{work: baseWork}
		if call, ok := s.Cmd.(*syntax.CallExpr); ok && len(call.Assigns) == 0 {
			for _, word := range call.Args {
				words = append(words, w.word(word))
			}
		} else if declaration, ok := s.Cmd.(*syntax.DeclClause); ok {
			words = w.declare(declaration)
		}
		if len(s.Redirs) > 0 || s.Background || s.Negated || w.err != nil {
			words = nil
		}
	}
	if len(words) == 0 || ProgramName(words[0].Text) == "" {
		return nil, fmt.Errorf("bad command %.80q: write one program and its arguments, with no pipe, list, assignment or redirection", text)
	}
	p := &Pattern{program: ProgramName(words[0].Text)}
	p.dialect = dialectOf(p.program)
	for i, word := range words {
		p.words = append(p.words, word.Text)
		if i == 0 {
			continue
		}
		if group := p.dialect.lettersOf(word.Text); group != 0 {
			p.letters |= group
		} else if flag, value, ok := strings.Cut(word.Text, "="); ok && isFlag(flag) {
			p.others = append(p.others, argument{text: flag, value: value})
		} else {
			clean := path.Clean(withTilde(word.Text))
			p.others = append(p.others, argument{text: withTilde(word.Text), path: clean, tail: strings.Trim(path.Base(clean), "/."), after: words[i-1].Text})
		}
	}
	return p, nil
}

// Runs reports whether any command is the pattern's program, or may be, with
// the pattern's arguments among its own.
func (s *Script) Runs(p *Pattern) bool {
	for i := range s.Commands {
		if c := &s.Commands[i]; (c.computed || c.Program == p.program) && p.among(c.Args) {
			return true
		}
	}
	return false
}

func (p *Pattern) among(args []Word) bool {
	for _, wanted := range p.others {
		if !wanted.among(args) {
			return false
		}
	}
	var found letters
	for _, arg := range args {
		if found&p.letters == p.letters {
			break
		}
		found |= p.dialect.lettersOf(arg.Text)
	}
	return found&p.letters == p.letters
}

func (a argument) among(args []Word) bool {
	for i := range args {
		text := withTilde(args[i].Text)
		flag, value, joined := text, "", false
		if isFlag(text) {
			flag, value, joined = strings.Cut(text, "=")
		}
		switch {
		case a.value != "":
			if !joined && i+1 < len(args) {
				value = args[i+1].Text
			}
			if flag == a.text && value == a.value {
				return true
			}
		case text == a.text, joined && (flag == a.text || flag == a.after && value == a.text):
			return true
		case len(text) >= len(a.path) && a.text != "" && strings.HasSuffix(strings.TrimRight(text, "/."), a.tail) && path.Clean(text) == a.path:
			return true
		}
	}
	return false
}

func withTilde(text string) string {
	if rest, ok := strings.CutPrefix(text, "${HOME}"); ok {
		return "~" + rest
	}
	return text
}

// Only reports whether the script has commands, all of which begin like one of
// the patterns, and does nothing else: it assigns nothing, uses no wrapper,
// computes no word and redirects into no file. A program must be written as in
// the pattern, since ./ls is not ls.
func (s *Script) Only(allowed []*Pattern) bool {
	for i := range s.Commands {
		if c := &s.Commands[i]; !c.launched && !slices.ContainsFunc(allowed, c.beginsLike) {
			return false
		}
	}
	return len(s.Commands) > 0 && !s.indirect
}

func (c *Command) beginsLike(p *Pattern) bool {
	args := p.words[1:]
	if len(c.Own) < len(c.Args) && len(args) <= len(c.Own) {
		return false // the pattern does not say what may be launched
	}
	return c.Path.Text == p.words[0] && len(c.Args) >= len(args) &&
		slices.EqualFunc(c.Args[:len(args)], args, func(arg Word, text string) bool { return arg.Text == text })
}

// letters is a set of short flags.
type letters uint64

const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// dialect is how a program spells its flags.
type dialect struct {
	ungrouped bool              // -name is one flag, not four
	synonyms  map[string]string // other spellings of short flags
}

var (
	removing  = map[string]string{"--recursive": "-r", "-R": "-r", "--force": "-f"}
	recursing = map[string]string{"--recursive": "-R"}
	forcing   = map[string]string{"--force": "-f"}
)

func dialectOf(program string) dialect {
	switch program {
	case "find", "terraform", "tofu", "terragrunt", "packer", "vault", "consul", "nomad", "go", "java", "openssl",
		"ffmpeg", "gcc", "clang", "xcodebuild", "sqlite3", "powershell", "pwsh", "remove-item":
		return dialect{ungrouped: true}
	case "rm", "cp":
		return dialect{synonyms: removing}
	case "chmod", "chown", "chgrp":
		return dialect{synonyms: recursing}
	case "git":
		return dialect{synonyms: forcing}
	}
	return dialect{}
}

// lettersOf returns the short flags in a word, or none if it is anything else.
func (d dialect) lettersOf(word string) letters {
	if !isFlag(word) || d.ungrouped {
		return 0
	}
	if short, ok := d.synonyms[word]; ok {
		word = short
	}
	var group letters
	for i := 1; i < len(word); i++ {
		letter := word[i]
		if short, ok := d.synonyms["-"+word[i:i+1]]; ok {
			letter = short[1]
		}
		bit := strings.IndexByte(alphabet, letter)
		if bit < 0 {
			return 0
		}
		group |= 1 << bit
	}
	return group
}
