package hookform

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is a config both as text and as a tree.
type document struct {
	lines []string
	root  yaml.Node
	hooks *yaml.Node
	ends  []int // the last line on which a node of each hook starts, before any edit
}

func parse(text string) (*document, error) {
	d := &document{lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n")}
	if err := yaml.Unmarshal([]byte(text), &d.root); err != nil {
		return nil, fmt.Errorf("mend the draft's YAML first: %w", err)
	}
	if len(d.root.Content) == 0 {
		d.root = yaml.Node{Kind: yaml.DocumentNode, HeadComment: strings.TrimSpace(text), Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	top := d.root.Content[0]
	if d.hooks = get(top, "hooks"); top.Kind == yaml.MappingNode && (d.hooks == nil || d.hooks.Tag == "!!null") {
		d.hooks = &yaml.Node{Kind: yaml.SequenceNode}
		set(top, "hooks", d.hooks)
	}
	if d.hooks == nil || d.hooks.Kind != yaml.SequenceNode {
		return nil, errors.New("the draft has no plain list of hooks: edit it as YAML")
	}
	for _, hook := range d.hooks.Content {
		d.ends = append(d.ends, lastLine(hook))
	}
	return d, nil
}

func (d *document) find(name string) (int, error) {
	i := slices.IndexFunc(d.hooks.Content, func(hook *yaml.Node) bool { return slices.Equal(scalars(get(hook, "name")), []string{name}) })
	if i < 0 {
		return 0, fmt.Errorf("the draft has no hook %.128q", name)
	}
	if shares(d.hooks.Content[i]) {
		return 0, fmt.Errorf("hook %q shares text with others through YAML anchors: edit the draft as YAML", name)
	}
	return i, nil
}

// replace returns the text with a hook changed, added after the last or, if nil, removed.
func (d *document) replace(index int, hook *yaml.Node) (string, error) {
	spliced := d.splice(index, hook)
	if len(d.hooks.Content) == 0 {
		d.hooks.Style = 0 // it was [], and now gets a line for each hook
	}
	d.hooks.Content = slices.Delete(d.hooks.Content, index, min(index+1, len(d.hooks.Content)))
	if hook != nil {
		d.hooks.Content = slices.Insert(d.hooks.Content, index, hook)
	}
	// Writing the tree out keeps comments, but not blank lines or indentation. It
	// serves for layouts in which a hook is not a run of whole lines.
	whole, err := encode(&d.root)
	var want, got any
	if err == nil && yaml.Unmarshal([]byte(whole), &want) == nil && yaml.Unmarshal([]byte(spliced), &got) == nil && reflect.DeepEqual(want, got) {
		return spliced, nil
	}
	return whole, err
}

// splice swaps the lines of one hook, if it can tell which they are.
func (d *document) splice(index int, hook *yaml.Node) string {
	if len(d.ends) == 0 || d.hooks.Style == yaml.FlowStyle {
		return ""
	}
	neighbour := min(index, len(d.ends)-1)
	from, to, indent := d.hooks.Content[neighbour].Line-1, d.ends[neighbour], d.hooks.Column-1
	if to > len(d.lines) { // YAML knows more line breaks than this
		return ""
	}
	for next := to; next < len(d.lines); next++ { // a value may run on
		if text := strings.TrimLeft(d.lines[next], " "); text != "" && text[0] != '#' {
			if len(d.lines[next])-len(text) <= indent {
				break
			}
			to = next + 1
		}
	}
	var fresh []string
	if index > neighbour {
		if from > 0 && (d.lines[from-1] == "" || slices.Contains(d.lines[d.hooks.Line-1:from], "")) {
			fresh = []string{""}
		}
		from = to
	}
	if hook != nil {
		text, _ := encode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{withoutOuterComments(hook)}}) // replace reports it
		for line := range strings.Lines(text) {
			fresh = append(fresh, strings.Repeat(" ", indent)+strings.TrimSuffix(line, "\n"))
		}
	} else if from > 0 && d.lines[from-1] == "" {
		from--
	}
	return strings.Join(slices.Concat(d.lines[:from], fresh, d.lines[to:]), "\n") + "\n"
}

// withoutOuterComments leaves out those above and below a node, which stay in the text.
func withoutOuterComments(node *yaml.Node) *yaml.Node {
	bare := withoutFoot(node)
	bare.HeadComment = ""
	return bare
}

func withoutFoot(node *yaml.Node) *yaml.Node {
	bare := *node
	bare.FootComment, bare.Content = "", slices.Clone(node.Content)
	last := 1
	if node.Kind == yaml.MappingNode {
		last = 2 // the key and its value
	}
	for i := max(len(bare.Content)-last, 0); i < len(bare.Content); i++ {
		bare.Content[i] = withoutFoot(bare.Content[i])
	}
	return &bare
}

func encode(node *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(node), encoder.Close())
	return text.String(), err
}

// place returns the index of a key's value in a mapping, or zero.
func place(mapping *yaml.Node, key string) int {
	for i := 1; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i-1].Value == key {
			return i
		}
	}
	return 0
}

// get returns the value at a dotted path, or nil.
func get(node *yaml.Node, path string) *yaml.Node {
	for key := range strings.SplitSeq(path, ".") {
		i := place(node, key)
		if i == 0 {
			return nil
		}
		node = node.Content[i]
	}
	return node
}

// set puts a value at a dotted path. Nil removes it, and any mapping that this empties.
func set(mapping *yaml.Node, path string, value *yaml.Node) {
	key, rest, nested := strings.Cut(path, ".")
	i := place(mapping, key)
	if nested {
		inner := &yaml.Node{Kind: yaml.MappingNode}
		if i > 0 && mapping.Content[i].Kind == yaml.MappingNode {
			inner = mapping.Content[i]
		}
		if set(inner, rest, value); len(inner.Content) > 0 {
			value = inner
		}
	}
	switch {
	case i > 0 && value == nil:
		mapping.Content = slices.Delete(mapping.Content, i-1, i+1)
	case i > 0:
		value.LineComment = cmp.Or(value.LineComment, mapping.Content[i].LineComment)
		mapping.Content[i] = value
	case value != nil:
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	}
}

// scalars returns a list's items, or a lone value.
func scalars(node *yaml.Node) (values []string) {
	if node != nil && node.Kind == yaml.ScalarNode {
		return []string{node.Value}
	}
	for i := 0; node != nil && i < len(node.Content); i++ {
		values = append(values, node.Content[i].Value)
	}
	return values
}

func shares(node *yaml.Node) bool {
	return node.Anchor != "" || node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, shares)
}

func lastLine(node *yaml.Node) int {
	line := node.Line
	for _, child := range node.Content {
		line = max(line, lastLine(child))
	}
	return line
}
