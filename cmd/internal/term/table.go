package term

import (
	"bufio"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/hookweir/hookweir/schema"
)

// Cell is text in a colour. A table makes the text safe.
type Cell struct {
	Text   string
	Colour Colour
}

// Cells returns plain cells.
func Cells(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

// Table lines rows up in columns. It can be flushed any number of times, and a
// column only ever grows, so it also suits rows that come for ever.
type Table struct {
	out     *bufio.Writer
	painter Painter
	widths  []int
	rows    [][]Cell
	filled  bool
	fit     int // if set, the last column is cut at this width, or left a few words
}

// NewTable returns a table that prints nothing, not even its headings, until it has a row.
func NewTable(w io.Writer, headings ...string) *Table {
	t := &Table{out: bufio.NewWriter(w), painter: PainterFor(w), widths: make([]int, len(headings))}
	cells := Cells(headings...)
	for i := range cells {
		cells[i].Colour = Bold
	}
	t.Add(cells...)
	t.filled = false
	return t
}

// Add adds a row with one cell for each heading.
func (t *Table) Add(cells ...Cell) {
	for i := range cells {
		cells[i].Text = Safe(cells[i].Text)
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cells[i].Text))
	}
	t.rows, t.filled = append(t.rows, cells), true
}

// Flush prints the rows added so far.
func (t *Table) Flush() error {
	if !t.filled {
		return nil
	}
	for _, row := range t.rows {
		padding, used := 0, 0
		for i, cell := range row {
			if i == len(row)-1 && t.fit > 0 {
				cell.Text = Clip(cell.Text, max(t.fit-used, 32))
			}
			used += t.widths[i] + 2
			if cell.Text != "" {
				t.out.WriteString(strings.Repeat(" ", padding) + t.painter.Paint(cell.Colour, cell.Text)) //nolint:errcheck // Flush reports it
				padding = 0
			}
			padding += t.widths[i] - utf8.RuneCountInString(cell.Text) + 2
		}
		t.out.WriteByte('\n') //nolint:errcheck // Flush reports it
	}
	t.rows = t.rows[:0]
	return t.out.Flush()
}

// WriteJSON writes each value on a line of its own. Only on a terminal does it
// escape what JSON itself need not, so a pipe gets the bytes as they are stored.
func WriteJSON(w io.Writer, values ...schema.JSON) error {
	out, onTerminal := bufio.NewWriterSize(w, 64<<10), Width(w) > 0
	for _, value := range values {
		if onTerminal {
			value = schema.JSON(SafeJSON(value))
		}
		out.WriteString(string(value)) //nolint:errcheck // Flush reports it
		out.WriteByte('\n')            //nolint:errcheck // Flush reports it
	}
	return out.Flush()
}

// List prints items as JSON Lines, or as a table with a row for each.
func List[T any](w io.Writer, asJSON bool, items []T, headings []string, row func(T) []Cell) error {
	table := NewTable(w, headings...)
	for _, item := range items {
		if !asJSON {
			table.Add(row(item)...)
			continue
		}
		line, err := schema.ToJSON(item)
		if err == nil {
			err = WriteJSON(w, line)
		}
		if err != nil {
			return err
		}
	}
	return table.Flush()
}
