package schema

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"mime"
	"strconv"
	"strings"
	"time"
)

// CloudEvents integers have 32 bits.
const maxTimeoutMs = math.MaxInt32

// ParseEvent reads a CloudEvent in structured mode whose type is one of
// hookweir's. It does not hold the data to the catalog; [Event.Validate] does.
// The error is a [Fault].
func ParseEvent(structured []byte) (*Event, error) {
	text, err := parseJSON(structured, MaxDepth+1)
	if err != nil {
		return nil, Faultf(CodeInvalidEvent, "%v", err)
	}
	var record Record
	if err := record.read(text, MaxAttributeSize); err != nil {
		return nil, Faultf(CodeInvalidEvent, "%v", err)
	}
	return &record.Event, nil
}

// read fills in the event, and the attributes that make it a record. The
// latter are read leniently: of an agent's event they are dropped anyway.
func (r *Record) read(text JSON, maxAttribute int) error {
	if text.Kind() != Object {
		return errors.New("a CloudEvent must be a JSON object")
	}
	var version string
	for name, value := range text.Members() {
		var err error
		switch {
		case value.Kind() == Absent:
		case name == "data" || name == "data_base64":
			err = r.readData(name, value)
		case len(value) > maxAttribute:
			err = fmt.Errorf("is longer than %d bytes", maxAttribute)
		case value.Kind() == Object || value.Kind() == Array:
			err = errors.New("must be a string, a number or a boolean")
		case name == "specversion":
			version = value.Text()
		default:
			err = r.readAttribute(name, value)
		}
		if err != nil {
			return fmt.Errorf("attribute %s %w", quote(name), err)
		}
	}
	switch {
	case version != "1.0":
		return errors.New(`attribute "specversion" must be "1.0"`)
	case r.ID == "":
		return errors.New(`attribute "id" is missing`)
	case r.Source == "":
		return errors.New(`attribute "source" is missing`)
	case r.Name == "":
		return errors.New(`attribute "type" is missing`)
	case r.Data == "":
		r.Data = "{}"
	}
	return nil
}

func (r *Record) readData(name string, value JSON) error {
	if r.Data != "" {
		return errors.New("gives the data a second time")
	}
	if name == "data_base64" {
		text, err := base64.StdEncoding.DecodeString(value.Text())
		if err == nil {
			value, err = ParseJSON(text)
		}
		if err != nil {
			return fmt.Errorf("cannot be read: %w", err)
		}
	}
	if value.Kind() != Object {
		return errors.New("must be a JSON object")
	}
	r.Data = value
	return nil
}

func (r *Record) readAttribute(name string, value JSON) error {
	text := value.Text()
	switch name {
	case "id":
		r.ID = text
	case "source":
		r.Source = text
	case "type":
		var ok bool
		if r.Name, ok = nameOfType(text); !ok {
			return fmt.Errorf("is %s, not hookweir.<event>.v1", quote(text))
		}
	case "time":
		var err error
		if r.Time, err = time.Parse(time.RFC3339Nano, text); err != nil || r.Time.UTC().Year() > 9999 || r.Time.UTC().Year() < 0 {
			return errors.New("must be an RFC 3339 timestamp")
		}
	case "timeoutms":
		ms, err := strconv.ParseFloat(text, 64)
		if err != nil || !(ms >= 1 && ms <= maxTimeoutMs) {
			return fmt.Errorf("must be a number of milliseconds from 1 to %d", maxTimeoutMs)
		}
		r.Timeout = time.Duration(ms) * time.Millisecond
	case "sessionid":
		r.Session = text
	case "runid":
		r.Run = text
	case "traceparent":
		r.Traceparent = text
	case "causationid":
		r.Cause = text
	case "ownprompt":
		r.OwnPrompt = text == "true"
	case "agent":
		r.Agent = text
	case "caller":
		r.Caller = text
	case "replay":
		r.Replay = text == "true"
	case "decision":
		r.Decision = Decision(text)
	case "sequence":
		r.Sequence, _ = strconv.ParseUint(text, 10, 64)
	case "receivedtime":
		r.Received, _ = time.Parse(time.RFC3339Nano, text)
	case "datacontenttype":
		// Not kept: JSON is what a structured event holds unless it says otherwise.
		if media, _, _ := mime.ParseMediaType(text); !strings.HasSuffix(media, "/json") && !strings.HasSuffix(media, "+json") {
			return errors.New("must be application/json")
		}
	default:
		if name == "" || len(name) > 64 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
			return errors.New("must be named with up to 64 lower-case letters and digits")
		}
		if r.Extensions == nil {
			r.Extensions = map[string]JSON{}
		}
		r.Extensions[name] = value
	}
	return nil
}

// Validate holds an agent's event to the catalog. The error is a [Fault] that
// names the field.
func (e *Event) Validate() error {
	spec := e.Name.Spec()
	switch {
	case spec == nil || e.Name == AnyCustom:
		return Faultf(CodeInvalidEvent, "unknown event %s", quote(string(e.Name)))
	case spec.Notice:
		return Faultf(CodeInvalidEvent, "only a router writes %s", e.Name)
	}
	var present uint32
	for name, value := range e.Data.Members() {
		for i, field := range spec.Fields {
			if field.Name != name || value.Kind() == Absent {
				continue
			}
			if err := checkField(field, value); err != nil {
				return Faultf(CodeInvalidEvent, "data.%s %v", name, err)
			}
			if value != `""` || name == spec.Target {
				present |= 1 << i
			}
		}
	}
	for i, field := range spec.Fields {
		if field.Required && present&(1<<i) == 0 {
			return Faultf(CodeInvalidEvent, "data.%s is required in %s", field.Name, e.Name)
		}
	}
	return nil
}

func checkField(field Field, value JSON) error {
	if err := field.check(value); err != nil {
		return err
	}
	switch field.Name {
	case "metadata":
		for key, entry := range value.Members() {
			if kind := entry.Kind(); kind != String && kind != Absent {
				return fmt.Errorf("must hold strings, but %s is of type %s", quote(key), kind)
			}
		}
	case "reported":
		var reported Reported
		if err := value.Decode(&reported); err != nil {
			return fmt.Errorf("cannot be read: %w", explainDecode(err))
		}
		return reported.Decision.check()
	}
	return nil
}
