package term

import (
	"cmp"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/hookweir/hookweir/schema"
)

// RecordTable prints records, one to a row.
type RecordTable struct {
	*Table
	timeLayout string
}

// NewRecordTable returns an empty table of records.
func NewRecordTable(w io.Writer) *RecordTable {
	t := &RecordTable{NewTable(w, "SEQ", "TIME", "AGENT", "SESSION", "EVENT", "TOOL", "DECISION", "DETAIL"), time.DateTime}
	if t.fit = Width(w); t.fit > 0 && t.fit < 140 {
		t.timeLayout = "01-02 15:04"
	}
	return t
}

// AddRecord adds a record's row.
func (t *RecordTable) AddRecord(r *schema.Record) {
	t.Add(
		Cell{strconv.FormatUint(r.Sequence, 10), Dim},
		Cell{r.Received.Local().Format(t.timeLayout), Dim},
		Cell{r.Agent, Plain},
		Cell{Clip(r.Session, 36), Dim},
		Cell{string(r.Name), Cyan},
		Cell{Clip(r.Tool(), 40), Plain},
		Cell{string(r.Decision), ColourOf(r.Decision)},
		Cell{Clip(Detail(r), 160), Plain},
	)
}

// Detail says who decided a record and why or, if nobody objected, what the
// event was about. The text is not yet safe.
func Detail(r *schema.Record) string {
	ruling, _ := r.Ruling() // a record without one still has something to show
	var parts []string
	for _, part := range []string{ruling.Hook, string(ruling.Code), ruling.Reason} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	if len(parts) > 0 {
		return strings.Join(parts, ": ")
	}
	for _, step := range ruling.Steps {
		if step.Rewrote && !step.Shadow {
			return "rewritten by " + step.Hook + ": " + cmp.Or(ruling.Value.Text(), About(r))
		}
	}
	return About(r)
}

// About returns a record's target or, if its event has none, its own fields.
// The text is not yet safe.
func About(r *schema.Record) string {
	if spec := r.Name.Spec(); spec == nil || spec.Target != "" {
		return r.Target().Text()
	}
	own := r.Data
	for _, common := range []string{"outcome", "metadata", "inputs", "trustedInputs", "reported"} {
		own = own.With(common, "")
	}
	return strings.TrimPrefix(string(own), "{}")
}
