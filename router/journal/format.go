package journal

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// A journal message is a batch: records without their numbers, one to a line,
// under these headers.
//
// Routers append without agreeing on an order, so a writer cannot always know
// the numbers that its records will get. A record's number is one more than
// the count of records before it. The anchor is the latest position that the
// writer knew for certain, and saves a reader from counting from the start.
// With one router it is the message's own position.
const (
	formatHeader = "Hookweir-Format"
	countHeader  = "Hookweir-Count"
	anchorHeader = "Hookweir-Anchor"

	format = "1"

	// maxBatch is part of the format: a lost message whose count no later anchor
	// reveals is taken to have held this many, so that no number is used twice.
	maxBatch = 512
)

// Position says that a message of the journal's stream begins with a record.
// Both count from 1.
type Position struct {
	Message uint64 `json:"message"`
	Record  uint64 `json:"record"`
}

var origin = Position{Message: 1, Record: 1}

func (p Position) String() string {
	return strconv.FormatUint(p.Message, 10) + ":" + strconv.FormatUint(p.Record, 10)
}

func parsePosition(text string) (Position, bool) {
	before, after, _ := strings.Cut(text, ":")
	message, errMessage := strconv.ParseUint(before, 10, 64)
	record, errRecord := strconv.ParseUint(after, 10, 64)
	return Position{message, record}, errMessage == nil && errRecord == nil
}

// Batch is one message of the journal, or a stretch that is damaged.
type Batch struct {
	Position
	End     Position  // where the next batch begins
	Time    time.Time // when it was stored
	Damaged bool      // its records, if it had any, are lost
	Body    []byte    // its records, one to a line

	EndsFetch bool // a reader that stops here wastes nothing that was fetched
}

// Records yields each record with its number. The bytes do not hold the number:
// schema.AppendNumbered gives the form that is fed, exported and hashed.
func (b Batch) Records() iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		number := b.Record
		for line := range bytes.Lines(b.Body) {
			if !yield(number, line[:len(line)-1]) {
				return
			}
			number++
		}
	}
}

// label is what a message's headers say. It is zero for a message that no
// router wrote.
type label struct {
	count  uint64
	anchor Position
}

func (l label) header() nats.Header {
	return nats.Header{formatHeader: {format}, countHeader: {strconv.FormatUint(l.count, 10)}, anchorHeader: {l.anchor.String()}}
}

func readLabel(sequence uint64, header nats.Header) (label, error) {
	if version := header.Get(formatHeader); version != "" && version != format {
		return label{}, fmt.Errorf("journal message %d has format %s, and this hookweir reads format %s: upgrade hookweir", sequence, version, format)
	}
	count, _ := strconv.ParseUint(header.Get(countHeader), 10, 64)
	anchor, ok := parsePosition(header.Get(anchorHeader))
	if !ok || count == 0 || count > maxBatch || anchor.Message > sequence {
		return label{}, nil
	}
	return label{count, anchor}, nil
}

// holds reports whether a body is that many whole records.
func (l label) holds(body []byte) bool {
	lines := uint64(0)
	for line := range bytes.Lines(body) {
		if line[0] != '{' || line[len(line)-1] != '\n' {
			return false
		}
		lines++
	}
	return lines == l.count && lines > 0
}
