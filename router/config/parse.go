package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most bytes in a config.
const MaxSize = 8 << 20

const saysNothing = `the config is empty; to run without hooks, write "hooks: []"`

// Parse reads a config. The file names the source in messages, and its
// directory resolves relative paths; it may be empty. The error is [Problems].
func Parse(text []byte, file string) (*Config, error) {
	r := &reader{file: file}
	cfg := Default()
	if root := r.document(text); root != nil {
		readConfig(cfg, value{Node: root, reader: r, line: root.Line})
	}
	if len(r.errors) > 0 {
		return nil, byLine(r.errors)
	}
	cfg.File, cfg.Warnings = file, byLine(r.warnings)
	return cfg, nil
}

// Text returns a config file's content as UTF-8, however it was saved.
func Text(saved []byte, file string) (string, error) {
	r := &reader{file: file}
	if text, ok := r.decode(saved); ok {
		return text, nil
	}
	return "", r.errors
}

// reader gathers what is wrong with one config.
type reader struct {
	file             string
	lines            []string
	bare             map[position]bool // where a lone "!" stands
	errors, warnings Problems
}

type position struct{ line, column int }

func (r *reader) fail(line int, message string) {
	r.errors = append(r.errors, Problem{r.file, line, message})
}

func byLine(problems Problems) Problems {
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	seen := map[Problem]bool{}
	return slices.DeleteFunc(problems, func(p Problem) bool {
		repeated := seen[p]
		seen[p] = true
		return repeated
	})
}

// dir returns the directory against which the config's paths are resolved.
func (r *reader) dir() string {
	if r.file == "" {
		return ""
	}
	dir, _ := filepath.Abs(filepath.Dir(r.file))
	return dir
}

// The parser refuses these too, but without a line.
var controlCharacter = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f]`)

func (r *reader) decode(saved []byte) (string, bool) {
	if len(saved) > MaxSize {
		r.fail(0, fmt.Sprintf("the config is larger than %d MiB", MaxSize>>20))
		return "", false
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(saved))
	r.lines = strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i, line := range r.lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			r.fail(i+1, "this is not UTF-8 text; save the file as UTF-8")
			return "", false
		}
		if control := controlCharacter.FindString(line); control != "" {
			r.fail(i+1, fmt.Sprintf("YAML does not allow the control character %q", control))
			return "", false
		}
	}
	return text, true
}

// document returns the root of the text's one YAML document.
func (r *reader) document(saved []byte) *yaml.Node {
	text, ok := r.decode(saved)
	if !ok {
		return nil
	}
	r.findBareTags()
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			r.fail(0, saysNothing)
			return nil
		case errors.Is(err, io.EOF):
			return r.bounded(root)
		case err != nil:
			r.failSyntax(err)
			return nil
		case document.Content[0].Tag == nullTag: // as after a closing "---"
		case root != nil:
			r.fail(document.Line, "a second YAML document begins here; a config is one document")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

var bareTag = regexp.MustCompile(`(&[\w-]+\s+)?!(\s|$)`)

// findBareTags notes where a value would begin with a "!" that stands alone,
// since the parser leaves no trace of one.
func (r *reader) findBareTags() {
	r.bare = map[position]bool{}
	for i, line := range r.lines {
		column, counted := 1, 0
		for _, span := range bareTag.FindAllStringIndex(line, -1) {
			column, counted = column+utf8.RuneCountInString(line[counted:span[0]]), span[0]
			r.bare[position{i + 1, column}] = true
		}
	}
}

// bounded refuses aliases that contain themselves or multiply without measure,
// so that nothing else need look out for them.
func (r *reader) bounded(root *yaml.Node) *yaml.Node {
	const tooLarge = 4 * MaxSize
	anchored := map[*yaml.Node]int{}
	var size func(*yaml.Node) int
	size = func(n *yaml.Node) int {
		if n.Kind == yaml.AliasNode {
			return cmp.Or(anchored[n.Alias], tooLarge) // not yet measured: we are inside it
		}
		total := 8 + len(n.Value)
		for _, child := range n.Content {
			total = min(total+size(child), tooLarge)
		}
		if n.Anchor != "" {
			anchored[n] = total
		}
		return total
	}
	if size(root) >= tooLarge {
		r.fail(0, "the config's aliases contain themselves, or expand to too much")
		return nil
	}
	return root
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`) // comes without a line
)

// Slips that YAML's own messages do not explain.
var syntaxHints = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`\x{a0}`), "this line holds a no-break space, as from a web page; retype its spaces"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(: +|[\[,] *|- +)\*`), "put a glob that begins with * in quotes"},
	{regexp.MustCompile(`\bwhen: +([!"'\[]|.*: )`), `write "when: >-" and the condition on the next line`},
	{regexp.MustCompile(`"[^"]*\\[^"]*"`), "put text that holds a backslash in single quotes"},
	{regexp.MustCompile(`^[ -]*\w+: +[^{\["'].*: `), `put text that holds ": " in quotes`},
}

func (r *reader) failSyntax(err error) {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	message := "not valid YAML: " + parts[2]
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		line = 1 + slices.IndexFunc(r.lines, func(s string) bool { return strings.Contains(s, "*"+anchor[1]) })
	}
	line = max(line, 1) // the parser does not number the first line
	// It may also name a neighbour of the line that is at fault.
	for _, at := range []int{line, line + 1, line - 1} {
		for _, slip := range syntaxHints {
			if at >= 1 && at <= len(r.lines) && slip.line.MatchString(r.lines[at-1]) {
				r.fail(at, message+"; "+slip.hint)
				return
			}
		}
	}
	r.fail(line, message)
}
