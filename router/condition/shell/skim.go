package shell

import (
	"iter"
	"slices"
	"strings"
)

// A command is skimmed this many words at a time, each time with its first few.
const maxSkimmed, keptSkimmed = 4096, 16

// Skim yields the plain commands in text that need not be Bash, such as
// PowerShell. It knows quotes and separators, leaves backslashes and variables
// as they are, and follows nothing.
func Skim(text string) iter.Seq[Command] {
	const separators, gaps, quotes = ";|&(){}\n", " \t\r<>,", `"'`
	return func(yield func(Command) bool) {
		var words []Word
		for rest := text + "\n"; rest != ""; {
			first, word := rest[:1], ""
			switch {
			case strings.Contains(quotes, first) && strings.Contains(rest[1:], first):
				word, rest, _ = strings.Cut(rest[1:], first)
			case strings.Contains(separators, first) && len(words) > 0:
				if !yield(plainCommand(words, "")) {
					return
				}
				words = nil
			default:
				end := strings.IndexAny(rest, separators+gaps+quotes)
				word, rest = rest[:end], rest[max(end, 1):]
			}
			if len(words) == maxSkimmed { // the rest is judged as a further run of the same program
				if !yield(plainCommand(words, "")) {
					return
				}
				words = slices.Clone(words[:keptSkimmed])
			}
			if word != "" {
				words = append(words, Word{Text: word, Glob: strings.Contains(word, "*")})
			}
		}
	}
}
