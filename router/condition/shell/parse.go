package shell

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

var parsers = sync.Pool{New: func() any { return syntax.NewParser(syntax.KeepComments(true)) }}

// maxRepairs is how often mending comments may bring further ones to light.
const maxRepairs = 3

// parse adds the text's marks to those counted so far.
func parse(text string, marks *int) (*syntax.File, error) {
	// The tree takes hundreds of bytes a command, so refuse before it is built.
	if len(text) > maxCommands {
		separators := 0
		for _, separator := range []string{"\n", ";", "&", "|"} {
			separators += strings.Count(text, separator)
		}
		if separators > maxCommands {
			return nil, errTooLong
		}
	}
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	for range maxRepairs {
		file, err := parser.Parse(&shallowReader{text: text, parser: parser, marks: marks}, "")
		if errors.Is(err, errTooDeep) || errors.Is(err, errTooDense) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%w: %w", errSyntax, err)
		}
		mended := endComments(text, file)
		if mended == text {
			return file, nil
		}
		text = mended
	}
	return nil, errTooComplex
}

// endComments blanks the backslash at the end of any comment. The parser takes
// it to continue the command, where a shell starts a new one on the next line.
func endComments(text string, file *syntax.File) string {
	if !strings.Contains(text, "\\\n") || !strings.Contains(text, "#") {
		return text
	}
	mended := []byte(text)
	mend := func(comment syntax.Comment) {
		start := min(int(comment.Hash.Offset()), len(text))
		if line, _, _ := strings.Cut(text[start:], "\n"); strings.HasSuffix(comment.Text, "\\\n") {
			kept := len(strings.TrimRight(line, `\`))
			copy(mended[start+kept:], strings.Repeat(" ", len(line)-kept))
		}
	}
	// One level at a time, because the depth of the tree is not yet checked.
	for pending := []syntax.Node{file}; len(pending) > 0; {
		parent := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		syntax.Walk(parent, func(node syntax.Node) bool {
			if node == parent || node == nil {
				return true
			}
			if comment, ok := node.(*syntax.Comment); ok {
				mend(*comment)
				return false
			}
			pending = append(pending, node)
			return false
		})
		if statement, ok := parent.(*syntax.Stmt); ok { // Walk gives only the first that trails it
			for _, comment := range statement.Comments {
				mend(comment)
			}
		}
	}
	return string(mended)
}

// shallowReader stops a parser that has recursed too far or built too much. The
// parser has no limit of its own, and a stack overflow would end the process; but
// it reads in small pieces, from wherever it is.
type shallowReader struct {
	text   string
	read   int
	last   int // where the latest piece began
	parser *syntax.Parser
	marks  *int
}

func (r *shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if r.read > 0 && r.read < len(r.text) && runtime.Callers(maxParserStack, frame[:]) > 0 {
		return 0, errTooDeep
	}
	// A piece that lay within one literal has added no node.
	if piece := r.text[r.last:r.read]; piece != "" && r.read < len(r.text) && literalSoFar(r.parser) < len(piece) {
		if *r.marks += countMarks(piece); *r.marks > maxMarks {
			return 0, errTooDense
		}
	}
	r.last = r.read
	n, err := strings.NewReader(r.text[r.read:]).Read(p)
	r.read += n
	return n, err
}
