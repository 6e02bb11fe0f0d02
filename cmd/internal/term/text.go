// Package term writes for people at a terminal, and for pipes.
package term

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/hookweir/hookweir/schema"
)

// Safe returns outside text as one line that cannot act on a terminal or
// disguise itself: control and invisible characters are spelled as escapes.
func Safe(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// SafeLines is [Safe] for text whose line breaks are meant.
func SafeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

// SafeJSON is [Safe] for compact JSON, which stays the same value.
func SafeJSON(value schema.JSON) string {
	return escape(string(value), func(r rune) string {
		var escaped []byte
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		return string(escaped)
	})
}

func unsafe(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return !unicode.IsGraphic(r)
}

func escape(text string, spell func(rune) string) string {
	if !strings.ContainsFunc(text, unsafe) && utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unsafe(r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Clip shortens text to at most that many characters, and marks the cut.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	count, cut := 0, 0
	for i := range text {
		if count++; count == most {
			cut = i
		} else if count > most {
			return text[:cut] + "…"
		}
	}
	return text
}

// Width returns the number of columns if w is a terminal, and otherwise zero.
func Width(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// Colour is a terminal's code for a colour or a weight.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Dim    Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// ColourOf returns the colour in which a decision is shown.
func ColourOf(d schema.Decision) Colour {
	switch {
	case d == schema.Deny:
		return Red
	case d.GoesAhead():
		return Green
	default:
		return Yellow
	}
}

// Painter colours text, or leaves it plain where colour is not wanted.
type Painter bool

// PainterFor returns a painter that colours if w is a terminal and NO_COLOR is unset.
func PainterFor(w io.Writer) Painter { return Width(w) > 0 && os.Getenv("NO_COLOR") == "" }

// Paint returns text, which must be safe already, in a colour.
func (p Painter) Paint(colour Colour, text string) string {
	if !p || colour == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}
