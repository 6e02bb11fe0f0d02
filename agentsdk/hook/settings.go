package hook

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

// Scope says whose settings file is meant.
type Scope string

// The scopes.
const (
	User    Scope = "user"
	Project Scope = "project"
	Managed Scope = "managed"
)

// Scopes lists every scope.
var Scopes = []Scope{User, Project, Managed}

// SettingsFile returns the file from which a harness reads the hooks of one
// scope. HOOKWEIR_MANAGED_ROOT is put before the managed file's path, as when
// building an image.
func SettingsFile(h *harness.Harness, scope Scope, projectDir string) (string, error) {
	switch scope {
	case Project:
		return filepath.Abs(filepath.Join(projectDir, h.Files.Project))
	case Managed:
		path := filepath.FromSlash(cmp.Or(h.Files.Managed[runtime.GOOS], h.Files.Managed["linux"]))
		if root := os.Getenv("HOOKWEIR_MANAGED_ROOT"); root != "" {
			path = filepath.Join(root, path[len(filepath.VolumeName(path)):])
		}
		return path, nil
	}
	if dir := os.Getenv(h.Files.HomeEnv); dir != "" {
		return filepath.Abs(filepath.Join(dir, h.Files.User))
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("finding the settings of %s: %w", h.Title, err)
	}
	return filepath.Join(home, h.Files.Home, h.Files.User), nil
}

var ownCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`hookweir[\w.-]*['"]? +(hook +)?(claude|codex|gemini|copilot|cursor)\b`)
})

// Commands returns the command lines in one entry of a settings file that run
// this hook. An entry is a handler, or a group of them.
func Commands(entry schema.JSON) []string {
	var own []string
	for _, key := range []string{"command", "bash", "powershell"} {
		if line := entry.Get(key).Text(); ownCommand().MatchString(line) {
			return []string{line}
		}
	}
	for handler := range entry.Get("hooks").Elements() {
		own = append(own, Commands(handler)...)
	}
	return own
}

// registered reports whether the caller also runs this hook from its own
// settings. In any doubt it says no: judged twice is better than never.
func registered(call *harness.Call) bool {
	project := cmp.Or(projectDir(), call.Event.Data.Get("metadata").Get("cwd").Text())
	for _, scope := range Scopes {
		path, err := SettingsFile(call.Harness, scope, project)
		if err != nil {
			continue
		}
		text, _ := os.ReadFile(path)
		settings, _ := schema.ParseJSON(text) // what does not parse, the harness does not load
		if settings.Get("disableAllHooks") == "true" {
			continue
		}
		for entry := range settings.Get("hooks").Get(call.Point.Name).Elements() {
			if len(Commands(entry)) > 0 && entry.Get("matcher").Text() == "" {
				return true
			}
		}
	}
	return false
}
