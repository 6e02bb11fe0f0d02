package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Word is one argument, without its quotes.
type Word struct {
	// Text has the values that the script itself gives to variables and
	// substitutions. Any other variable stays, spelt ${NAME}, and any other
	// substitution is ${_}.
	Text string
	Glob bool // it has a wildcard outside quotes

	computed bool              // part of it comes from a variable or a substitution
	fixed    int               // where the text after the last such part starts
	content  *string           // what <(...) is known to hold
	readers  *syntax.ProcSubst // the commands of >(...)
}

const unknown = "${_}"

func join(words []Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Text
	}
	return strings.Join(texts, " ")
}

// quoted returns words as script text that stands for just those words.
func quoted(words []Word) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(" '" + strings.ReplaceAll(word.Text, "'", `'\''`) + "'")
	}
	return text.String()
}

// wordCost is the work that an expansion is charged for each word that it makes.
const wordCost = 4

func (w *walker) appendComputed(words []Word, text string, splits bool) []Word {
	add := func(text string) {
		if w.spend(wordCost) {
			words = append(words, Word{Text: text, computed: true, fixed: len(text), Glob: strings.ContainsAny(text, "*?")})
		}
	}
	if !splits {
		add(text)
		return words
	}
	for field := range strings.FieldsSeq(text) {
		add(field)
	}
	return words
}

// fields expands the words of a command.
func (w *walker) fields(written []*syntax.Word) []Word {
	words := make([]Word, 0, len(written))
	for _, word := range written {
		if alternatives := w.braces(word); alternatives != nil {
			for _, alternative := range alternatives {
				words = w.appendFields(words, alternative)
			}
		} else {
			words = w.appendFields(words, word)
		}
	}
	return words
}

func (w *walker) appendFields(words []Word, written *syntax.Word) []Word {
	parts, splits := written.Parts, true
	if len(parts) == 0 {
		return words
	}
	if quotes, ok := parts[0].(*syntax.DblQuoted); ok && len(parts) == 1 {
		parts, splits = quotes.Parts, false
	}
	// A variable by itself stands for every value that it may have.
	if len(parts) == 1 {
		if parameter, ok := parts[0].(*syntax.ParamExp); ok {
			for _, value := range w.parameter(parameter) {
				if w.spend(len(value)) {
					words = w.appendComputed(words, value, splits)
				}
			}
			return words
		}
	}
	word := w.word(written)
	if word.computed && strings.ContainsAny(word.Text, " \t\n") && !slices.ContainsFunc(written.Parts, isQuoted) {
		return w.appendComputed(words, word.Text, true)
	}
	return append(words, word)
}

func isQuoted(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.SglQuoted, *syntax.DblQuoted:
		return true
	case *syntax.Lit:
		return strings.Contains(part.Value, `\ `)
	}
	return false
}

// maxBraces is the most opening braces outside quotes in one word.
const maxBraces = 64

// braces returns the words that {a,b} stands for, or nil if there is no such part.
func (w *walker) braces(written *syntax.Word) []*syntax.Word {
	count := 0
	for _, part := range written.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			count += strings.Count(literal.Value, "{")
		}
	}
	if count > maxBraces {
		w.fail(errTooComplex)
	}
	if count == 0 || w.err != nil {
		return nil
	}
	word := &syntax.Word{Parts: slices.Clone(written.Parts)}
	if !syntax.SplitBraces(word) || !shortenRanges(word) {
		return nil
	}
	w.indirect = true
	var words []*syntax.Word
	for alternative, err := range expand.BracesSeq(nil, word) {
		if err != nil || !w.spend(span(written)) {
			w.fail(errTooComplex)
			return nil
		}
		words = append(words, alternative)
	}
	return words
}

// shortenRanges keeps only the ends of {1..100000}, and reports whether the
// word has any braces to expand.
func shortenRanges(word *syntax.Word) (expands bool) {
	for _, part := range word.Parts {
		braces, ok := part.(*syntax.BraceExp)
		if !ok {
			continue
		}
		expands = true
		if _, err := strconv.ParseInt(braces.Elems[0].Lit(), 10, 64); braces.Sequence && err == nil {
			braces.Sequence, braces.Elems = false, braces.Elems[:2]
		}
		for _, element := range braces.Elems {
			shortenRanges(element)
		}
	}
	return expands
}

// The characters that a backslash escapes, by where it stands.
const (
	escapedBare     = ""
	escapedInQuotes = "$`\\\""
	escapedInText   = "$`\\"
)

// word expands one word without splitting it, and walks the commands inside it.
func (w *walker) word(written *syntax.Word) Word {
	var b wordBuilder
	w.build(&b, written.Parts, escapedBare)
	word := b.finish()
	word.Glob = word.Glob || b.bracket && strings.Contains(word.Text, "]")
	w.indirect = w.indirect || word.Glob
	return word
}

// document returns the text of a here-document.
func (w *walker) document(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		if text := r.Hdoc.Lit(); text != "" {
			return text
		}
	}
	var b wordBuilder
	w.build(&b, r.Hdoc.Parts, escapedInText)
	return b.finish().Text
}

// wordBuilder copies nothing for a word of one piece, as most are.
type wordBuilder struct {
	Word
	rest    []byte
	bracket bool
}

func (b *wordBuilder) add(text string) {
	if b.Text == "" {
		b.Text = text
	} else {
		b.rest = append(b.rest, text...)
	}
}

func (b *wordBuilder) addComputed(text string) {
	b.add(text)
	b.computed, b.fixed = true, len(b.Text)+len(b.rest)
}

func (b *wordBuilder) finish() Word {
	b.Text += string(b.rest)
	return b.Word
}

func (w *walker) build(b *wordBuilder, parts []syntax.WordPart, escapes string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.addLiteral(part.Value, escapes)
		case *syntax.SglQuoted:
			if part.Dollar {
				text, _, _ := strings.Cut(unescapeC(part.Value), "\x00")
				b.add(text)
			} else {
				b.add(part.Value)
			}
		case *syntax.DblQuoted:
			w.build(b, part.Parts, escapedInQuotes)
		default:
			if text := w.substitute(b, part); w.spend(len(text)) {
				b.addComputed(text)
			}
		}
	}
}

func (b *wordBuilder) addLiteral(text, escapes string) {
	if escapes == escapedBare && b.Text == "" && isWindowsPath(text) {
		b.add(text)
		return
	}
	for {
		plain, rest, found := strings.Cut(text, `\`)
		b.add(plain)
		if escapes == escapedBare {
			b.Glob = b.Glob || strings.ContainsAny(plain, "*?")
			b.bracket = b.bracket || strings.Contains(plain, "[")
		}
		switch {
		case !found:
			return
		case rest == "" || escapes != escapedBare && !strings.Contains(escapes, rest[:1]):
			b.add(`\`)
			text = rest
		default:
			b.add(rest[:1])
			text = rest[1:]
		}
	}
}

// isWindowsPath recognises the paths whose backslashes cannot be meant as escapes.
func isWindowsPath(text string) bool {
	if len(text) > 3 && text[1:3] == `:\` {
		return true
	}
	return strings.HasPrefix(text, `.\`) && strings.HasSuffix(strings.ToLower(text), ".exe")
}

// unescapeC reads the escapes of $'...', echo -e and printf.
func unescapeC(text string) string {
	plain, _, err := expand.Format(&expand.Config{}, text, nil)
	if err != nil {
		return text
	}
	return plain
}

// substitute returns the text that a computed part of a word is known to have.
func (w *walker) substitute(b *wordBuilder, part syntax.WordPart) string {
	w.indirect = true
	switch part := part.(type) {
	case *syntax.ParamExp:
		values := w.parameter(part)
		if isList(part) {
			return strings.Join(values, " ")
		}
		return values[len(values)-1]
	case *syntax.CmdSubst:
		if out := w.subshell(part.Stmts, stream{}); out.known {
			return strings.TrimRight(out.text, "\n")
		}
	case *syntax.ProcSubst:
		if out := w.subshell(part.Stmts, stream{}); part.Op == syntax.CmdOut {
			b.readers = part
		} else if out.known {
			b.content = &out.text
		}
	case *syntax.ExtGlob:
		// The parser keeps the pattern as text, though Bash substitutes in it.
		if pattern := part.Pattern.Value; strings.Contains(pattern, "$(") || strings.Contains(pattern, "`") {
			w.maybeScript(`: "`+pattern+`"`, stream{})
		}
	default:
		w.search(part, stream{})
	}
	return unknown
}

func isList(p *syntax.ParamExp) bool {
	return p.Index != nil || p.Param != nil && (p.Param.Value == "@" || p.Param.Value == "*")
}

// parameter returns the values that a variable may have, at least one.
func (w *walker) parameter(p *syntax.ParamExp) []string {
	w.indirect = true
	w.search(p, stream{})
	if p.Param == nil || p.Length || p.Excl {
		return []string{unknown}
	}
	name := p.Param.Value
	values := slices.Clip(w.variables[name])
	if n, err := strconv.Atoi(name); err == nil && 0 < n && n <= len(w.positional) {
		values = []string{w.positional[n-1].Text}
	} else if (name == "@" || name == "*") && w.spend(len(w.positional)) {
		for _, argument := range w.positional {
			values = append(values, argument.Text)
		}
	}
	if len(values) == 0 {
		values = []string{"${" + name + "}"}
	}
	if p.Exp != nil && p.Exp.Word != nil && p.Exp.Word.Lit() != "" {
		switch p.Exp.Op {
		case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull,
			syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
			values = append([]string{p.Exp.Word.Lit()}, values...)
		}
	}
	return values
}
