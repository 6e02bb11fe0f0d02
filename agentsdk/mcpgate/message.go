package mcpgate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookweir/hookweir/schema"
)

// message is one of the client's JSON-RPC messages.
type message struct {
	text   schema.JSON // as it was sent
	method string
	id     schema.JSON // absent from a notification
	params schema.JSON // of a tool call: safe to read
	doubt  error       // why a server might read it otherwise than we do
}

func (m message) isRequest() bool { return m.method != "" && m.id != "" }

// readLine returns the messages on a line, and whether they are a batch. It
// fails if some server could find other messages there.
func readLine(line []byte) (messages []message, batch bool, err error) {
	line = bytes.Trim(line, " \t\r\n")
	switch {
	case len(line) == 0:
		return nil, false, nil
	case !utf8.Valid(line) || !jsontext.Value(line).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)):
		return nil, false, errors.New("it is not one JSON value, in UTF-8 and on one line")
	case bytes.IndexByte(line, '\r') >= 0:
		return nil, false, errors.New("it holds a carriage return, where some servers start a new message")
	case line[0] != '[':
		return []message{readMessage(schema.JSON(line))}, false, nil
	}
	for element := range schema.JSON(line).Elements() {
		messages = append(messages, readMessage(element))
	}
	return messages, true, nil
}

func readMessage(text schema.JSON) message {
	method := text.Get("method")
	m := message{text: text, method: method.Text(), doubt: plainKeys(text, "method")}
	if id := text.Get("id"); id.Kind() == schema.String || id.Kind() == schema.Number {
		m.id = id
	}
	switch {
	case m.doubt != nil:
	case text.Kind() != schema.Object:
		m.doubt = errors.New("it is not a JSON object")
	case method.Kind() != schema.Absent && method.Kind() != schema.String:
		m.doubt = errors.New("its method is not a string")
	case m.method == methodCall:
		m.doubt = m.readCall()
	case resembles(m.method, methodCall):
		m.doubt = fmt.Errorf("the method %.80q could be taken for %s", m.method, methodCall)
	}
	return m
}

// readCall leaves the call in the one spelling that hooks and server both get.
func (m *message) readCall() error {
	text, err := schema.ParseJSON([]byte(m.text))
	if err != nil {
		return err
	}
	m.text, m.params = text, text.Get("params")
	switch name := m.params.Get("name"); {
	case m.id == "":
		return errors.New("a tool call needs an id")
	case name.Kind() != schema.String || name == `""`:
		return errors.New("a tool call needs a name")
	case m.params.Get("task").Kind() != schema.Absent:
		return errors.New("the result of a task cannot be checked: call the tool without one")
	}
	return errors.Join(plainKeys(text, "id", "params"), plainKeys(m.params, "name", "arguments", "task"))
}

// plainKeys refuses an object in which parsers could disagree about one of the names.
func plainKeys(object schema.JSON, names ...string) error {
	seen := make([]bool, len(names))
	for key := range object.Members() {
		switch i := slices.IndexFunc(names, func(name string) bool { return resembles(key, name) }); {
		case i < 0:
		case key != names[i]:
			return fmt.Errorf("the key %.80q could be taken for %q", key, names[i])
		case seen[i]:
			return fmt.Errorf("duplicate key %q", key)
		default:
			seen[i] = true
		}
	}
	return nil
}

// resembles reports whether a lenient parser could take text for name: one that
// ignores case or punctuation, or ends a string at a null byte.
func resembles(text, name string) bool {
	text, _, _ = strings.Cut(text, "\x00")
	return strings.Map(foldLetter, text) == strings.Map(foldLetter, name)
}

func foldLetter(r rune) rune {
	if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
		return -1
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

func response(id schema.JSON, a answer) schema.JSON {
	return schema.JSON(`{"jsonrpc":"2.0"}`).With("id", cmp.Or(id, "null")).With("result", a.result).With("error", a.err)
}
