package term

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hookweir/hookweir/schema"
)

// maxCell is the most characters that a spreadsheet keeps in one cell.
const maxCell = 32_000

// defuse puts a quote wherever a spreadsheet would begin a formula. Where the
// list separator is a semicolon, a cell also begins after each of those.
func defuse(cell string) string {
	parts := strings.Split(cell, ";")
	for i, part := range parts {
		first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(part, func(r rune) bool { return r == '"' || unicode.IsSpace(r) }))
		if strings.ContainsRune("=+-@＝＋－＠", first) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

// RecordCSV writes records as CSV that is safe to open in a spreadsheet.
type RecordCSV struct{ out *csv.Writer }

// NewRecordCSV writes the headings.
func NewRecordCSV(w io.Writer) RecordCSV {
	c := RecordCSV{csv.NewWriter(w)}
	c.add("sequence", "time", "agent", "caller", "session", "event", "tool", "decision", "hook", "code", "reason", "content", "rewritten", "id")
	return c
}

// AddRecord adds a record's row.
func (c RecordCSV) AddRecord(r *schema.Record) {
	ruling, _ := r.Ruling() // a record without one still has something to show
	c.add(strconv.FormatUint(r.Sequence, 10), r.Received.UTC().Format(time.RFC3339Nano), r.Agent, r.Caller, r.Session, string(r.Name), r.Tool(),
		string(r.Decision), ruling.Hook, string(ruling.Code), ruling.Reason, About(r), ruling.Value.Text(), r.ID)
}

func (c RecordCSV) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = defuse(Clip(Safe(Clip(cell, maxCell)), maxCell))
	}
	_ = c.out.Write(cells) // Flush reports it
}

// Flush writes the rows added so far.
func (c RecordCSV) Flush() error {
	c.out.Flush()
	return c.out.Error()
}
