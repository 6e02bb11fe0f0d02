package hookform

import (
	"cmp"
	"iter"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hookweir/hookweir/router/config"
)

// Form is one hook of a config, or one that is to be added.
type Form struct {
	Groups   []Group
	Problems []string // of the hook as a whole

	doc   *document
	index int
	hook  *yaml.Node
}

// Open returns the form of the named hook or, without a name, of a new one.
func Open(text, name string) (*Form, error) {
	doc, err := parse(text)
	if err != nil {
		return nil, err
	}
	f := &Form{Groups: blankGroups(), doc: doc, index: len(doc.hooks.Content), hook: &yaml.Node{Kind: yaml.MappingNode}}
	if name != "" {
		if f.index, err = doc.find(name); err != nil {
			return nil, err
		}
		f.hook = doc.hooks.Content[f.index]
	}
	defaults := map[string][]string{"events": {"tool.before"}, actionKey: {"rule"}, "rule.decision": {"deny"}}
	for field := range f.fields() {
		if field.Values = f.read(field); name == "" {
			field.Values = defaults[field.Key]
		}
		for _, value := range field.Values { // such as a custom event
			if field.Options != nil && !slices.ContainsFunc(field.Options, func(o Option) bool { return o.Value == value }) {
				field.Options = append(field.Options, Option{Value: value, Offers: field.Options[len(field.Options)-1].Offers})
			}
		}
	}
	return f, nil
}

func (f *Form) fields() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for _, group := range f.Groups {
			for _, field := range group.Fields {
				if !yield(field) {
					return
				}
			}
		}
	}
}

func actionOf(hook *yaml.Node) string {
	if i := slices.IndexFunc(actions, func(action string) bool { return get(hook, action) != nil }); i >= 0 {
		return actions[i]
	}
	return ""
}

func (f *Form) read(field *Field) []string {
	node := get(f.hook, field.Key)
	switch {
	case field.Key == actionKey:
		return []string{actionOf(f.hook)}
	case node == nil, field.Kind == Flag && node.Value == "false":
		return nil
	case field.Kind == YAML:
		text, _ := yaml.Marshal(node) // it was parsed from YAML
		return []string{strings.TrimSpace(string(text))}
	default:
		return scalars(node)
	}
}

// typed returns the values that a field's text stands for.
func (f *Field) typed(texts ...string) (values []string) {
	for _, text := range texts {
		parts := []string{strings.ReplaceAll(text, "\r\n", "\n")}
		switch f.Kind {
		case Words:
			parts = strings.Split(parts[0], ",")
		case Lines:
			parts = strings.Split(parts[0], "\n")
		}
		for _, part := range parts {
			if part = strings.TrimSpace(part); part != "" {
				values = append(values, part)
			}
		}
	}
	return values
}

// Submit fills the form in, and returns the config's new text.
func (f *Form) Submit(sent url.Values) (string, error) {
	action := sent.Get(actionKey)
	for _, other := range actions {
		if other != action {
			set(f.hook, other, nil)
		}
	}
	for field := range f.fields() {
		field.Values = f.read(field)
		was, now := field.typed(field.Value()), field.typed(sent[field.Key]...)
		same := slices.Equal(was, now)
		if field.Kind == Checks {
			same = slices.Equal(slices.Sorted(slices.Values(field.Values)), slices.Sorted(slices.Values(now)))
		}
		owner, _, _ := strings.Cut(field.Key, ".")
		if field.Values = now; !same && field.Key != actionKey && (owner == action || !slices.Contains(actions, owner)) {
			set(f.hook, field.Key, field.node())
		}
	}
	return f.doc.replace(f.index, f.hook)
}

// node returns the field's value, or nil if it has none.
func (f *Field) node() *yaml.Node {
	scalar := func(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value} }
	if len(f.Values) == 0 {
		return nil
	}
	switch f.Kind {
	case Checks, Words, Lines:
		list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, value := range f.Values {
			list.Content = append(list.Content, scalar(value))
		}
		return list
	case Flag, Number, YAML:
		var doc yaml.Node
		if err := yaml.Unmarshal([]byte(f.Values[0]), &doc); err != nil {
			f.Problems = append(f.Problems, err.Error())
			return nil
		} else if len(doc.Content) == 0 {
			return nil
		}
		return doc.Content[0]
	default:
		return scalar(f.Values[0])
	}
}

// Blame puts the problems of the submitted text that lie in this hook beside
// their fields, and reports whether the hook has any.
func (f *Form) Blame(text string, problems config.Problems) (faulty bool) {
	if doc, err := parse(text); err != nil {
		f.Problems = append(f.Problems, err.Error())
	} else {
		hook := doc.hooks.Content[f.index]
		for _, problem := range problems {
			if problem.Line >= hook.Line && problem.Line <= lastLine(hook) {
				f.blame(hook, problem)
			}
		}
	}
	for field := range f.fields() {
		faulty = faulty || field.Problems != nil
	}
	return faulty || f.Problems != nil
}

// blame prefers, of the fields on the problem's line, one that it mentions.
func (f *Form) blame(hook *yaml.Node, problem config.Problem) {
	var onLine, mentioned *Field
	for field := range f.fields() {
		if strings.HasSuffix(problem.Message, ": "+field.Key+" is missing") {
			mentioned = field
		} else if node := get(hook, field.Key); node != nil && problem.Line >= node.Line && problem.Line <= lastLine(node) {
			if field.Key != "name" { // what is missing is reported on the hook's first line
				onLine = cmp.Or(onLine, field)
			}
			if strings.Contains(problem.Message, field.Key[strings.LastIndex(field.Key, ".")+1:]) {
				mentioned = cmp.Or(mentioned, field)
			}
		}
	}
	if field := cmp.Or(mentioned, onLine); field != nil {
		field.Problems = append(field.Problems, problem.Message)
	} else {
		f.Problems = append(f.Problems, problem.Message)
	}
}

// Summary is a hook in a list.
type Summary struct {
	Name, Action, Decision string
	Events                 []string
}

// List returns the hooks of a config, or none if it is not YAML.
func List(text string) (all []Summary) {
	doc, err := parse(text)
	if err != nil {
		return nil
	}
	for _, hook := range doc.hooks.Content {
		one := func(key string) string { return strings.Join(scalars(get(hook, key)), " ") }
		all = append(all, Summary{one("name"), actionOf(hook), one("rule.decision"), scalars(get(hook, "events"))})
	}
	return all
}

// Remove returns the config's text without the named hook.
func Remove(text, name string) (string, error) {
	doc, err := parse(text)
	if err != nil {
		return "", err
	}
	index, err := doc.find(name)
	if err != nil {
		return "", err
	}
	return doc.replace(index, nil)
}
