package install

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/hookweir/hookweir/schema"
)

const byteOrderMark = "\ufeff"

// document is a settings file that can be edited without disturbing a byte of
// what is not edited: comments, key order, spacing and line ends all stay.
type document struct {
	mark    string // the byte-order mark, if the file has one
	root    hujson.Value
	newline string
	indent  string
}

var firstIndent = regexp.MustCompile(`\n([ \t]+)"`)

func parseDocument(text []byte) (*document, error) {
	d := &document{newline: "\n", indent: "  "}
	if rest, marked := bytes.CutPrefix(text, []byte(byteOrderMark)); marked {
		d.mark, text = byteOrderMark, rest
	}
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text: save it as UTF-8")
	}
	if bytes.Contains(text, []byte("\r\n")) {
		d.newline = "\r\n"
	}
	if found := firstIndent.FindSubmatch(text); found != nil {
		d.indent = string(found[1])
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}" + d.newline)
	}
	var err error
	if d.root, err = hujson.Parse(text); err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	standard := d.root.Clone()
	standard.Minimize()
	plain, err := schema.ParseJSON(standard.Pack())
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %w", err)
	}
	return d, checkShape(plain)
}

func checkShape(settings schema.JSON) error {
	if settings.Kind() != schema.Object {
		return errors.New("it must hold a JSON object")
	}
	hooks := settings.Get("hooks")
	if hooks != "" && hooks.Kind() != schema.Object {
		return errors.New(`"hooks" must be an object`)
	}
	return nil
}

func (d *document) text() []byte { return append([]byte(d.mark), d.root.Pack()...) }

// hasTrailingComma reports whether the document has a comma before a closing bracket.
func (d *document) hasTrailingComma() bool {
	for value := range d.root.All() {
		if l, ok := listOf(value); ok && len(l.heads) > 0 && l.last.AfterExtra != nil {
			return true
		}
	}
	return false
}

// plain returns a value without its comments and spacing.
func plain(v *hujson.Value) schema.JSON {
	if v == nil {
		return ""
	}
	standard := v.Clone()
	standard.Minimize()
	return schema.JSON(standard.Pack())
}

// member returns the value of an object's key, or nil.
func member(object *hujson.Value, key string) *hujson.Value {
	if object == nil {
		return nil
	}
	return object.Find("/" + key)
}

// list is what objects and arrays have in common, as far as spacing goes.
type list struct {
	heads []*hujson.Value // where each item begins: its key, or itself
	last  *hujson.Value
	tail  *hujson.Extra // before the closing bracket
}

func listOf(v *hujson.Value) (l list, ok bool) {
	switch container := v.Value.(type) {
	case *hujson.Object:
		for i := range container.Members {
			l.heads, l.last = append(l.heads, &container.Members[i].Name), &container.Members[i].Value
		}
		l.tail = &container.AfterExtra
	case *hujson.Array:
		for i := range container.Elements {
			l.heads, l.last = append(l.heads, &container.Elements[i]), &container.Elements[i]
		}
		l.tail = &container.AfterExtra
	}
	return l, l.tail != nil
}

func comments(extra hujson.Extra) string { return strings.TrimRight(string(extra), " \t\r\n") }

// add appends a value to an array, or under key to an object, that lies depth
// levels below the root. It returns the value in its place.
func (d *document) add(to *hujson.Value, depth int, key string, value schema.JSON) *hujson.Value {
	margin := strings.Repeat(d.indent, depth+1)
	// Neither call can fail on the JSON that this package makes.
	text, _ := jsontext.AppendFormat(nil, value, jsontext.WithIndent(d.indent), jsontext.WithIndentPrefix(margin))
	item, _ := hujson.Parse(bytes.ReplaceAll(bytes.TrimSpace(text), []byte("\n"), []byte(d.newline)))

	l, _ := listOf(to)
	note := comments(*l.tail) // it belongs to the item before
	lead := hujson.Extra(note + d.newline + margin)
	if *l.tail = (*l.tail)[len(note):]; len(l.heads) == 0 {
		*l.tail = hujson.Extra(d.newline + strings.Repeat(d.indent, depth))
	}
	if object, ok := to.Value.(*hujson.Object); ok {
		item.BeforeExtra = hujson.Extra(" ")
		object.Members = append(object.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: lead, Value: hujson.String(key)}, Value: item})
	} else if array, ok := to.Value.(*hujson.Array); ok {
		item.BeforeExtra = lead
		array.Elements = append(array.Elements, item)
	}
	l, _ = listOf(to)
	return l.last
}

// remove takes the i-th item out of an array or an object, and keeps the
// comments that stood before it.
func (d *document) remove(from *hujson.Value, i int) {
	l, _ := listOf(from)
	next := l.tail
	if i+1 < len(l.heads) {
		next = &l.heads[i+1].BeforeExtra
	}
	if note := comments(l.heads[i].BeforeExtra); note != "" {
		if !bytes.HasPrefix(*next, []byte(d.newline)) {
			note += d.newline
		}
		*next = append(hujson.Extra(note), *next...)
	} else if len(l.heads) == 1 && comments(*l.tail) == "" {
		*l.tail = nil
	}
	switch container := from.Value.(type) {
	case *hujson.Object:
		container.Members = slices.Delete(container.Members, i, i+1)
	case *hujson.Array:
		container.Elements = slices.Delete(container.Elements, i, i+1)
	}
	if l, _ = listOf(from); l.last != nil { // or it would be written with a comma after it
		*l.tail, l.last.AfterExtra = append(l.last.AfterExtra, *l.tail...), nil
	}
}

// ensure returns the value of an object's key, adding it if it is absent.
func (d *document) ensure(object *hujson.Value, depth int, key string, initial schema.JSON) *hujson.Value {
	if value := member(object, key); value != nil {
		return value
	}
	return d.add(object, depth, key, initial)
}

// prune removes the items for which drop says so, and reports whether that
// leaves nothing, not even a comment.
func (d *document) prune(from *hujson.Value, drop func(key string, item *hujson.Value) bool) (emptied bool) {
	if from == nil {
		return false
	}
	l, _ := listOf(from)
	for i := len(l.heads) - 1; i >= 0; i-- {
		key, item := "", l.heads[i]
		if object, ok := from.Value.(*hujson.Object); ok {
			key, item = plain(item).Text(), &object.Members[i].Value
		}
		if drop(key, item) {
			d.remove(from, i)
			emptied = true
		}
	}
	l, _ = listOf(from)
	return emptied && len(l.heads) == 0 && comments(*l.tail) == ""
}
