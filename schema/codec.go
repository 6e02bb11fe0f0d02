package schema

import (
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"
)

// ContentType marks a CloudEvent in structured mode.
const ContentType = event.ApplicationCloudEventsJSON

// Mode is one of the two ways to put a CloudEvent in a message.
type Mode int

// The CloudEvents content modes.
const (
	// StructuredMode puts the whole event in the body.
	StructuredMode Mode = iota
	// BinaryMode puts the data in the body and each attribute in a ce- header.
	BinaryMode
)

// Structured returns the event in a NATS or HTTP message of either mode as
// structured JSON, for [ParseEvent]. The error is a [Fault].
func Structured(header map[string][]string, body []byte) ([]byte, error) {
	binary := false
	for key, values := range header {
		if strings.EqualFold(key, "content-type") && len(values) > 0 && strings.HasPrefix(strings.ToLower(values[0]), "application/cloudevents") {
			return body, nil
		}
		binary = binary || strings.EqualFold(key, "ce-specversion")
	}
	if !binary {
		return body, nil
	}

	var o object
	for key, values := range header {
		name, ok := strings.CutPrefix(strings.ToLower(key), "ce-")
		if !ok {
			continue
		}
		for _, value := range values { // a repeated header becomes a repeated key, which is refused
			text, err := decodeHeader(value)
			if err != nil || !utf8.ValidString(text) {
				return nil, Faultf(CodeInvalidEvent, "header %s is not percent-encoded UTF-8", quote(key))
			}
			o = o.text(name, text)
		}
	}
	if len(body) == 0 {
		return o.end(), nil
	}
	// Checked on its own, or the body could close the data and add attributes.
	data, err := ParseJSON(body)
	if err != nil {
		return nil, Faultf(CodeInvalidEvent, "data: %v", err)
	}
	return o.add("data", data).end(), nil
}

func decodeHeader(value string) (string, error) {
	if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' {
		value = strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(value[1 : len(value)-1])
	}
	return url.PathUnescape(value)
}

func encodeHeader(value string) string {
	var out []byte
	for _, c := range []byte(value) {
		if c <= ' ' || c > '~' || c == '"' || c == '%' {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// ReadEvent reads the event in a NATS or HTTP message of either mode.
func ReadEvent(header map[string][]string, body []byte) (*Event, error) {
	structured, err := Structured(header, body)
	if err != nil {
		return nil, err
	}
	return ParseEvent(structured)
}

// PeekID finds the id in a message that will not be read in full, or cannot be,
// so that a refusal can name it. It returns nothing if the id is not plain to see.
func PeekID(header map[string][]string, body []byte) string {
	id := JSON(body[:min(len(body), MaxAttributeSize)]).Get("id")
	for key, values := range header {
		if strings.EqualFold(key, "ce-id") && len(values) == 1 {
			text, _ := decodeHeader(values[0])
			id = Text(text)
		}
	}
	if _, err := ParseJSON([]byte(id)); err != nil || id.Kind() != String || len(id) > MaxAttributeSize {
		return ""
	}
	return id.Text()
}

// NewMessage returns a NATS message that carries a structured CloudEvent.
func NewMessage(subject string, structured []byte) *nats.Msg {
	return &nats.Msg{Subject: subject, Header: nats.Header{"Content-Type": {ContentType}}, Data: structured}
}

// Encode puts a CloudEvent with JSON data in a NATS message.
func Encode(subject string, ce event.Event, mode Mode) (*nats.Msg, error) {
	if err := ce.Validate(); err != nil {
		return nil, err
	}
	structured, err := ce.MarshalJSON()
	if err != nil || mode == StructuredMode {
		return NewMessage(subject, structured), err
	}
	msg := &nats.Msg{Subject: subject, Header: nats.Header{}, Data: ce.Data()}
	for name, value := range JSON(structured).Members() {
		if name != "data" && name != "data_base64" {
			msg.Header.Set("ce-"+name, encodeHeader(value.Text()))
		}
	}
	return msg, nil
}

// Decode reads a CloudEvent of any type from a NATS message of either mode,
// with the strictness of [ParseJSON].
func Decode(msg *nats.Msg) (event.Event, error) {
	var ce event.Event
	structured, err := Structured(msg.Header, msg.Data)
	if err != nil {
		return ce, err
	}
	text, err := parseJSON(structured, MaxDepth+2) // a record nests its rewrite one level deeper
	if err != nil {
		return ce, err
	}
	if err := ce.UnmarshalJSON([]byte(text)); err != nil {
		return ce, err
	}
	return ce, ce.Validate()
}

// CloudEvent returns the event as the type of the CloudEvents SDK.
func (e *Event) CloudEvent() (event.Event, error) { return Decode(NewMessage("", e.Encode())) }

// FromCloudEvent is the reverse of [Event.CloudEvent].
func FromCloudEvent(ce event.Event) (*Event, error) {
	msg, err := Encode("", ce, StructuredMode)
	if err != nil {
		return nil, Faultf(CodeInvalidEvent, "%v", err)
	}
	return ParseEvent(msg.Data)
}
