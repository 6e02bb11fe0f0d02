package shell

import (
	"regexp"
	"strings"
	"sync"
)

var skimTokens = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]*"|'[^']*'|[;|&(){}\n]|[^\s;|&(){}<>,"']+`)
})

// Skim finds the plain commands in text that need not be Bash, such as
// PowerShell. It knows quotes and separators, leaves backslashes and variables
// as they are, and follows nothing.
func Skim(text string) *Script {
	w := &walker{Script: Script{indirect: true}}
	var words []Word
	for _, token := range append(skimTokens().FindAllString(text, -1), ";") {
		if len(token) > 1 || !strings.Contains(";|&(){}\n", token) {
			words = append(words, Word{Text: strings.Trim(token, `"'`), Glob: strings.Contains(token, "*")})
		} else if len(words) > 0 {
			w.note(words)
			words = nil
		}
	}
	return &w.Script
}
