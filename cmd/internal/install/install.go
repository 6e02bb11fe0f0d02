// Package install puts the hook into the settings of coding agents, takes it out
// again, checks that it works, and turns their own hooks into config.
package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"
	"github.com/tailscale/hujson"

	"github.com/hookweir/hookweir/agentsdk/hook"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

// Options say what the registered command is. None of them is a secret.
type Options struct {
	Program    []string // see [Program]
	Agent      string
	DataDir    string
	Timeout    time.Duration
	Unattended bool
	FailOpen   bool
}

// Settings is one settings file of a harness.
type Settings struct {
	Harness *harness.Harness
	Scope   hook.Scope
	Path    string
	Before  []byte // as it was read; nil if there is no such file

	doc *document
}

// Open reads the settings of one scope. The project is the working directory.
func Open(h *harness.Harness, scope hook.Scope) (*Settings, error) {
	path, err := hook.SettingsFile(h, scope, ".")
	if err != nil {
		return nil, err
	}
	s := &Settings{Harness: h, Scope: scope, Path: path}
	if s.Before, err = os.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if s.doc, err = parseDocument(s.Before); err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	return s, nil
}

// loadable says why the harness itself would not read the file, if it would not.
func (s *Settings) loadable() error {
	switch {
	case s.Harness != harness.Claude && s.doc.mark != "":
		return fmt.Errorf(`%s begins with a byte-order mark, which %s does not accept: "hookweir install %s" removes it`, s.Path, s.Harness.Title, s.Harness.Name)
	case s.doc.hasTrailingComma():
		return fmt.Errorf("%s has a comma before a closing bracket, which %s does not accept: remove it", s.Path, s.Harness.Title)
	case s.Harness != harness.Gemini && !s.doc.root.IsStandard():
		return fmt.Errorf("%s has comments, which %s does not accept: remove them", s.Path, s.Harness.Title)
	}
	return nil
}

// Install registers the hook for the harness's events, in place of any earlier
// registration. [Settings.Save] writes the result.
func (s *Settings) Install(o Options) error {
	if s.Harness != harness.Claude {
		s.doc.mark = ""
	}
	if err := s.loadable(); err != nil {
		return err
	}
	if name := filepath.Base(o.Program[0]); !strings.HasPrefix(name, "hookweir") {
		return fmt.Errorf("this program is named %q, and only a name that begins with hookweir can be found again in the settings", name)
	} else if onPath, err := exec.LookPath(name); err == nil && s.Scope == hook.Project && sameFile(onPath, o.Program[0]) {
		o.Program = append([]string{strings.TrimSuffix(name, ".exe")}, o.Program[1:]...) // others have it elsewhere
	}
	if s.Harness == harness.Copilot || s.Harness == harness.Cursor {
		s.doc.ensure(&s.doc.root, 0, "version", "1")
	}
	hooks := s.doc.ensure(&s.doc.root, 0, "hooks", "{}")
	for _, p := range s.Harness.Points {
		if !p.Install {
			continue
		}
		wanted, err := o.entry(s.Harness, p)
		if err != nil {
			return err
		}
		entries := s.doc.ensure(hooks, 1, p.Name, "[]")
		if plain(entries).Kind() != schema.Array {
			return fmt.Errorf("cannot use %s: hooks.%s must be a list", s.Path, p.Name)
		}
		if len(s.commands(p.Name)) != 1 || !slices.ContainsFunc(slices.Collect(plain(entries).Elements()), wanted.Equal) {
			s.doc.prune(entries, s.dropOwn)
			s.doc.add(entries, 2, "", wanted)
		}
	}
	return nil
}

// Uninstall removes the hook from every event, and whatever that leaves empty.
func (s *Settings) Uninstall() {
	s.doc.prune(&s.doc.root, func(key string, hooks *hujson.Value) bool {
		return key == "hooks" && s.doc.prune(hooks, func(_ string, entries *hujson.Value) bool { return s.doc.prune(entries, s.dropOwn) })
	})
}

// dropOwn says whether an entry is to go. A group that also has others' handlers
// only loses ours.
func (s *Settings) dropOwn(_ string, entry *hujson.Value) bool {
	if handlers := member(entry, "hooks"); handlers != nil {
		return s.doc.prune(handlers, s.dropOwn)
	}
	return len(hook.Commands(plain(entry))) > 0
}

// commands returns the command lines that run the hook for an event.
func (s *Settings) commands(event string) (lines []string) {
	for entry := range plain(member(member(&s.doc.root, "hooks"), event)).Elements() {
		lines = append(lines, hook.Commands(entry)...)
	}
	return lines
}

// After returns the file as it is to be: nil if there is to be none.
func (s *Settings) After() []byte {
	settings := plain(&s.doc.root)
	switch {
	case settings == "{}" && len(bytes.TrimSpace(s.Before)) == 0:
		return s.Before
	case s.Harness == harness.Copilot && settings == `{"version":1}`: // the file is ours alone
		return nil
	}
	return s.doc.text()
}

// Changed reports whether there is anything to save.
func (s *Settings) Changed() bool { return !bytes.Equal(s.Before, s.After()) }

// Save replaces the file in one step. A link stays a link, and the file keeps its mode.
func (s *Settings) Save() error {
	if !s.Changed() {
		return nil
	}
	if s.After() == nil {
		return os.Remove(s.Path)
	}
	if s.Before == nil {
		if err := s.create(); err != nil {
			return err
		}
	}
	target, err := filepath.EvalSymlinks(s.Path)
	if err != nil {
		return err
	}
	if now, err := os.ReadFile(target); err != nil || !bytes.Equal(now, s.Before) {
		return fmt.Errorf("%s has just been changed by another program: try again", s.Path)
	}
	return atomic.WriteFile(target, bytes.NewReader(s.After()))
}

// create makes an empty file, through a link if need be, with the mode that the
// user's other files get. Managed settings must be readable by all.
func (s *Settings) create() error {
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(s.Path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	if s.Scope == hook.Managed {
		err = f.Chmod(0o644)
	}
	return errors.Join(err, f.Close())
}

// SwitchedOff names the setting in this file that keeps the hook from running, if any.
func (s *Settings) SwitchedOff() string {
	settings := plain(&s.doc.root)
	switch {
	case settings.Get("disableAllHooks") == "true":
		return "disableAllHooks"
	case settings.Get("allowManagedHooksOnly") == "true" && s.Scope == hook.Managed && len(s.commands("PreToolUse")) == 0:
		return "allowManagedHooksOnly"
	case settings.Get("hooksConfig").Get("enabled") == "false":
		return "hooksConfig.enabled"
	case slices.Contains(slices.Collect(settings.Get("hooksConfig").Get("disabled").Elements()), `"hookweir"`):
		return "hooksConfig.disabled"
	}
	return ""
}

// Advice lists what the user must still do after an install.
func (s *Settings) Advice() []string {
	var advice []string
	if key := s.SwitchedOff(); key != "" {
		advice = append(advice, fmt.Sprintf("The setting %s in this file switches the hook off: change it.", key))
	}
	switch {
	case s.Harness == harness.Codex && s.Scope != hook.Managed:
		advice = append(advice, "Codex skips a hook until you trust it: start codex, type /hooks and trust these. Do so again whenever they change.")
	case s.Scope == hook.Project:
		advice = append(advice, s.Harness.Title+" runs a project's hooks only in a folder that you have trusted.")
	}
	if s.Harness == harness.Gemini {
		advice = append(advice, `"gemini -p" waits for ever at an ask: for such runs set HOOKWEIR_UNATTENDED=1, or install with --unattended.`)
	}
	if s.Scope != hook.User {
		advice = append(advice, `The file holds no key. Each user needs hookweir, and a router of their own or "hookweir login URL".`)
	}
	return append(advice, fmt.Sprintf(`Restart %s, and check the whole path with "hookweir doctor".`, s.Harness.Title))
}
