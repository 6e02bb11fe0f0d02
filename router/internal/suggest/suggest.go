// Package suggest finds the name that a user most likely meant.
package suggest

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the valid name that is closest to word, or nothing if none
// is close enough to have been meant. Among equals the first wins.
func Nearest(word string, valid []string) string {
	word = plain(word)
	letters := utf8.RuneCountInString(word)
	nearest, least := "", 0
	for _, name := range valid {
		other := plain(name)
		distance := levenshtein.ComputeDistance(word, other)
		related := distance <= max(2, letters/3) && distance < letters ||
			min(letters, len(other)) >= 3 && (strings.Contains(other, word) || strings.Contains(word, other))
		if related && (nearest == "" || distance < least) {
			nearest, least = name, distance
		}
	}
	return nearest
}

// Slip reports whether word is so close to name that it is more likely a slip
// of the hand than a name of its own.
func Slip(word, name string) bool {
	word, name = plain(word), plain(name)
	return levenshtein.ComputeDistance(word, name) <= min(2, len(name)/4)
}

var separators = strings.NewReplacer("_", "", "-", "")

// plain drops what sets one naming style apart from another.
func plain(name string) string { return strings.ToLower(separators.Replace(name)) }
