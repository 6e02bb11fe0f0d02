package demo

import (
	"fmt"
	"io"
	"sync"

	"github.com/hookweir/hookweir/cmd/internal/term"
	"github.com/hookweir/hookweir/schema"
)

// narrator prints the story, a line for each speaker, from any goroutine.
type narrator struct {
	mu  sync.Mutex
	out io.Writer
}

func (n *narrator) heading(title string) { n.print("\n" + n.paint(term.Bold, title)) }

func (n *narrator) say(who, format string, args ...any) {
	n.print(n.paint(term.Dim, fmt.Sprintf("  %-9s", who)) + n.paint(term.Plain, fmt.Sprintf(" "+format, args...)))
}

// hook tells what hookweir did: a decision, or a word such as "rewrite".
func (n *narrator) hook(did schema.Decision, format string, args ...any) {
	n.print(n.paint(term.Cyan, "  hookweir ") + n.paint(term.ColourOf(did), " "+string(did)+": "+fmt.Sprintf(format, args...)))
}

func (n *narrator) paint(colour term.Colour, text string) string {
	return term.PainterFor(n.out).Paint(colour, term.Safe(text))
}

func (n *narrator) print(line string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	fmt.Fprintln(n.out, line)
}
