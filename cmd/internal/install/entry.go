package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

const (
	// approvalPatience is how long a harness is told to wait for a tool call's
	// hook, which may be waiting for a person.
	approvalPatience = 10 * time.Minute
	// exitPatience is the most that Codex grants at the end of a session.
	exitPatience = 3 * time.Second
	// slack is the time that the hook needs beyond the router's.
	slack = 10 * time.Second
)

// Program returns the words that start the hook: hookweir-hook if it lies
// beside this program, or else this program's hook command.
func Program() ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if onPath, err := exec.LookPath(filepath.Base(self)); err == nil && filepath.IsAbs(onPath) && sameFile(onPath, self) {
		self = onPath // a package manager's link outlives the version that it points to
	}
	if small, err := exec.LookPath(filepath.Join(filepath.Dir(self), "hookweir-hook")); err == nil {
		return []string{small}, nil
	}
	return []string{self, "hook"}, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// handler is one registration. Each harness knows only some of the keys.
type handler struct {
	Type       string `json:"type,omitempty"`
	Name       string `json:"name,omitempty"`
	Command    string `json:"command,omitempty"`
	Bash       string `json:"bash,omitempty"`
	PowerShell string `json:"powershell,omitempty"`
	Timeout    int64  `json:"timeout,omitzero"`
	TimeoutSec int64  `json:"timeoutSec,omitzero"`
	OnFailure  string `json:"onFailure,omitempty"`
	FailClosed bool   `json:"failClosed,omitzero"`
}

// entry returns what registers the hook for one event.
func (o Options) entry(h *harness.Harness, p harness.Point) (schema.JSON, error) {
	words, patience := o.command(h, p)
	line, err := posixLine(words)
	if err != nil {
		return "", err
	}
	native := line
	if runtime.GOOS == "windows" {
		native = powerShellLine(words)
	}
	// A failure must never keep a stopping agent at work, or a session from ending.
	closed := !o.FailOpen && (p.Event == schema.EventPromptSubmit || p.Event == schema.EventToolBefore || p.Event == schema.EventToolAfter)
	seconds := int64(patience.Seconds())
	one := handler{Type: "command", Command: native, Timeout: seconds}
	switch h {
	case harness.Copilot:
		return schema.ToJSON(handler{Type: "command", Bash: line, PowerShell: powerShellLine(words), TimeoutSec: seconds})
	case harness.Cursor:
		return schema.ToJSON(handler{Command: native, Timeout: seconds, FailClosed: closed})
	case harness.Gemini:
		if strings.Contains(line, "$") {
			return "", fmt.Errorf("%s would take the $ in %s for a variable: use a path without one", h.Title, line)
		}
		one.Name, one.Timeout = "hookweir", patience.Milliseconds()
	case harness.Claude:
		if one.Command = line; closed { // it uses Git Bash on Windows
			one.OnFailure = "block"
		}
	}
	return schema.ToJSON(map[string][]handler{"hooks": {one}})
}

// command returns the hook's words for one event, and how long the harness is
// to wait for it.
func (o Options) command(h *harness.Harness, p harness.Point) (words []string, patience time.Duration) {
	words = append(append(words, o.Program...), h.Name, p.Name)
	words[0] = filepath.ToSlash(words[0])
	patience = max(h.Timeout, (o.Timeout + slack).Round(time.Second))
	switch p.Event {
	case schema.EventToolBefore:
		patience = max(patience, approvalPatience)
	case schema.EventSessionEnd:
		patience = exitPatience
	}
	if patience != h.Timeout {
		words = append(words, "--harness-timeout", fmt.Sprintf("%.0fs", patience.Seconds()))
	}
	if o.Timeout != 0 {
		words = append(words, "--timeout", o.Timeout.String())
	}
	if o.Agent != "" {
		words = append(words, "--agent", o.Agent)
	}
	if o.DataDir != "" {
		words = append(words, "--data", filepath.ToSlash(o.DataDir))
	}
	if o.Unattended {
		words = append(words, "--unattended")
	}
	if o.FailOpen {
		words = append(words, "--fail-open")
	}
	return words, patience
}

func posixLine(words []string) (string, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		if quoted[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
			return "", fmt.Errorf("%q cannot be part of a command: %w", word, err)
		}
	}
	return strings.Join(quoted, " "), nil
}

// PowerShell also ends a string at a typographic apostrophe.
var powerShellEscaper = strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛")

func powerShellLine(words []string) string {
	line := "&"
	for _, word := range words {
		if !schema.ValidToken(word) {
			word = "'" + powerShellEscaper.Replace(word) + "'"
		}
		line += " " + word
	}
	return line
}
