package schema

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// Record is an event as the journal keeps it. Its Data also holds the
// [Ruling], under "outcome".
type Record struct {
	Event
	Sequence uint64    // its number in the journal, from 1
	Received time.Time // when the router got the event
	Decision Decision
}

// Ruling is an outcome together with how it came about.
type Ruling struct {
	Outcome
	Revision uint64 `json:"revision" doc:"The revision of the config that was in force"`
	Steps    []Step `json:"steps" doc:"One for each hook that matched, in file order"`
	Reported bool   `json:"reported,omitzero" doc:"The decision is the agent's own claim; no hook ran"`
	Omitted  string `json:"omitted,omitempty" doc:"Why the target is not kept: unchecked, or the digest that stands for it"`
}

// Step is what one hook did with an event.
type Step struct {
	Hook       string    `json:"hook"`
	Decision   Decision  `json:"decision,omitempty"` // empty if the hook had not answered, or never ran
	Reason     string    `json:"reason,omitempty"`
	Code       Code      `json:"code,omitempty"`
	Rewrote    bool      `json:"rewrote,omitzero"`
	Shadow     bool      `json:"shadow,omitzero"`
	Skipped    bool      `json:"skipped,omitzero"` // it was passed over, and counts for nothing
	Start      time.Time `json:"start,omitzero"`
	DurationMs float64   `json:"durationMs"`
}

// NewRecord returns the record of an event, without a number as yet.
func NewRecord(e *Event, ruling Ruling, received time.Time) *Record {
	r := &Record{Event: *e, Received: received, Decision: ruling.Decision}
	r.Data = e.Data.With("outcome", mustJSON(ruling))
	return r
}

// NewNotice returns an event in which a router tells of its own work. It is
// filed under the agent "hookweir" unless the caller sets another.
func NewNotice(payload Payload) *Event {
	return &Event{
		ID: NewID(), Source: RouterSource, Name: payload.EventName(), Time: time.Now(),
		Agent: RouterName, Caller: RouterName, Data: mustJSON(payload),
	}
}

// ParseRecord reads a record that a router wrote. Unlike [ParseEvent], it
// trusts the JSON to be well formed.
func ParseRecord(line []byte) (*Record, error) {
	r := new(Record)
	if err := r.read(JSON(line), len(line)); err != nil { // masking may have lengthened an attribute
		return nil, fmt.Errorf("not a record: %w", err)
	}
	if r.Decision == "" || r.Agent == "" {
		return nil, errors.New("not a record: it has no decision or no agent")
	}
	return r, nil
}

// RecordHead returns a record's attributes, without reading its data.
func RecordHead(line []byte) JSON {
	head, _, _ := bytes.Cut(line, []byte(`,"data":`)) // inside a string, the quotes would be escaped
	return JSON(head) + "}"
}

// PeekRecord returns the two attributes that make up a record's feed subject.
func PeekRecord(line []byte) (agent string, event Name, ok bool) {
	for name, value := range RecordHead(line).Members() {
		switch name {
		case "type":
			event, _ = nameOfType(value.Text())
		case "agent":
			return value.Text(), event, ValidToken(value.Text()) && validWords(string(event))
		}
	}
	return "", "", false
}

// Ruling returns the record's outcome and steps.
func (r *Record) Ruling() (Ruling, error) {
	var ruling Ruling
	err := r.Data.Get("outcome").Decode(&ruling)
	return ruling, err
}

// Rewritten returns the target as the hooks left it, if the record keeps it.
func (r *Record) Rewritten() JSON { return cmp.Or(r.Data.Get("outcome").Get("value"), r.Target()) }

// Encode returns the record as a structured CloudEvent, on one line.
func (r *Record) Encode() []byte {
	line := r.attributes().time("receivedtime", r.Received).text("decision", string(r.Decision)).add("data", r.Data).end()
	if r.Sequence == 0 {
		return line
	}
	return AppendNumbered(nil, line, r.Sequence)
}

// AppendNumbered appends an encoded record that has no number, with its number.
// The number is a padded string: CloudEvents integers stop at 32 bits, and
// the sequence extension is compared as text.
func AppendNumbered(dst, record []byte, sequence uint64) []byte {
	const padding = "00000000000000000000"
	var buffer [len(padding)]byte
	digits := strconv.AppendUint(buffer[:0], sequence, 10)
	dst = append(dst, `{"sequence":"`...)
	dst = append(dst, padding[len(digits):]...)
	dst = append(dst, digits...)
	dst = append(dst, `",`...)
	return append(dst, record[1:]...)
}

// Numbered is [AppendNumbered] into a value of its own.
func Numbered(record []byte, sequence uint64) JSON {
	return adopt(AppendNumbered(make([]byte, 0, len(record)+40), record, sequence))
}

// Digest returns the fingerprint that records give in place of content.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return "sha256:" + hex.EncodeToString(sum[:])
}
