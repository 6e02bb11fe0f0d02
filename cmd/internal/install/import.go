package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/hookweir/hookweir/agentsdk/hook"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/harness"
)

// Imported is the config that a Claude Code settings file amounts to.
type Imported struct {
	YAML    []byte
	Count   int
	Left    []string      // the hooks that have to stay with Claude Code, and why
	Longest time.Duration // the longest timeout of a hook
}

type importedHook struct {
	Name      string        `yaml:"name"`
	Events    []schema.Name `yaml:"events,flow"`
	Agents    []string      `yaml:"agents,flow"`
	Scope     string        `yaml:"scope,omitempty"`
	Tools     []string      `yaml:"tools,flow,omitempty"`
	When      string        `yaml:"when,omitempty"`
	Rewrites  bool          `yaml:"rewrites,omitempty"`
	Timeout   time.Duration `yaml:"timeout,omitempty"`
	OnFailure string        `yaml:"onFailure,omitempty"`
	Command   struct {
		Run     []string `yaml:"run,flow"`
		Dialect string   `yaml:"dialect"`
	} `yaml:"command"`
}

// claudeHandler is one hook in Claude Code's settings.
type claudeHandler struct {
	Type        string   `json:"type"`
	Command     string   `json:"command"`
	Args        []string `json:"args"`
	Shell       string   `json:"shell"`
	If          string   `json:"if"`
	Timeout     float64  `json:"timeout"`
	OnFailure   string   `json:"onFailure"`
	Async       bool     `json:"async"`
	AsyncRewake bool     `json:"asyncRewake"`
}

const importHeader = "# Hooks imported from Claude Code. These commands run on the router's host, as the router's user.\n"

// Import turns the hooks of a Claude Code settings file into config that does
// what they did.
func Import(file string) (*Imported, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	doc, err := parseDocument(text)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", file, err)
	}
	result, hooks, project := new(Imported), []importedHook{}, projectOf(file)
	for event, groups := range plain(&doc.root).Get("hooks").Members() {
		var parsed []struct {
			Matcher string        `json:"matcher"`
			Hooks   []schema.JSON `json:"hooks"`
		}
		if err := groups.Decode(&parsed); err != nil {
			return nil, fmt.Errorf(`cannot use %s: hooks.%s must be a list of objects with "matcher" and "hooks"`, file, event)
		}
		number := 0
		for _, group := range parsed {
			if group.Hooks == nil {
				result.Left = append(result.Left, fmt.Sprintf(`%s: an entry has no "hooks" list`, event))
			}
			for _, entry := range group.Hooks {
				if len(hook.Commands(entry)) > 0 { // it would call the router that calls it
					continue
				}
				number++
				converted, err := convert(event, group.Matcher, entry, project)
				if err != nil {
					result.Left = append(result.Left, fmt.Sprintf("%s hook %d: %v", event, number, err))
					continue
				}
				converted.Name = fmt.Sprintf("%s-%d", strings.ToLower(wordStart.ReplaceAllString(event, "$1-$2")), number)
				hooks, result.Longest = append(hooks, converted), max(result.Longest, converted.Timeout)
			}
		}
	}
	if len(hooks) == 0 { // "hooks: []" would switch off every guard of whoever applies it
		return nil, errors.New(strings.Join(append([]string{file + " has no hooks that can be imported"}, result.Left...), "\n"))
	}
	out := bytes.NewBufferString(importHeader)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(map[string][]importedHook{"hooks": hooks}), encoder.Close())
	result.YAML, result.Count = out.Bytes(), len(hooks)
	return result, err
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// projectOf returns the project to which a settings file belongs, if to one.
func projectOf(file string) string {
	file, _ = filepath.Abs(file)
	dir := filepath.Dir(file)
	home, _ := os.UserHomeDir()
	user, _ := hook.SettingsFile(harness.Claude, hook.User, "")
	if filepath.Base(dir) != ".claude" || sameFile(filepath.Dir(dir), home) || sameFile(file, user) {
		return ""
	}
	project, _ := filepath.EvalSymlinks(filepath.Dir(dir)) // as Claude Code reports it
	return project
}

func convert(event, matcher string, entry schema.JSON, project string) (importedHook, error) {
	var from claudeHandler
	p := harness.Claude.Point(event)
	switch err := entry.Decode(&from); {
	case err != nil:
		return importedHook{}, errors.New("a key has a value of the wrong type")
	case p == nil || !p.Install || p.Name != event || schema.AnyCustom.Covers(p.Event):
		return importedHook{}, errors.New("install does not send this event to the router")
	case from.Type != "command" || from.Command == "":
		return importedHook{}, fmt.Errorf("only commands are imported, and its type is %q", from.Type)
	case from.Async || from.AsyncRewake:
		return importedHook{}, errors.New("it runs in the background; an observer can do that")
	case from.If != "":
		return importedHook{}, errors.New(`its "if" has to be written as a "when" by hand`)
	case strings.Contains(from.Command, "CLAUDE_PLUGIN_"), strings.Contains(from.Command, "CLAUDE_ENV_FILE"):
		return importedHook{}, errors.New("it uses a variable that only Claude Code can set")
	}
	to := importedHook{
		Events: []schema.Name{p.Event}, Agents: []string{harness.Claude.Name}, Timeout: time.Duration(from.Timeout * float64(time.Second)),
		Rewrites: p.Event == schema.EventToolBefore || p.Event == schema.EventToolAfter,
	}
	if from.OnFailure != "block" {
		to.OnFailure = "skip"
	}
	if event == "Stop" {
		to.Scope = "top"
	} else if strings.HasPrefix(event, "Subagent") {
		to.Scope = "sub"
	}
	to.Command.Run, to.Command.Dialect = from.words(), harness.Claude.Name
	if err := to.match(matchFields[event], matcher); err != nil {
		return to, err
	}
	if project != "" {
		inside := fmt.Sprintf(`%q in data.metadata && data.metadata.%[1]s == %q`, harness.ProjectDirKey, project)
		to.When = strings.TrimSuffix(inside+" && "+to.When, " && ")
	}
	return to, nil
}

func (h claudeHandler) words() []string {
	switch {
	case h.Args != nil:
		// The shell only fills in the project, and finds the program from the agent's directory.
		var script []string
		for _, word := range append([]string{h.Command}, h.Args...) {
			quoted := "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
			script = append(script, strings.ReplaceAll(quoted, "${CLAUDE_PROJECT_DIR}", `'"$CLAUDE_PROJECT_DIR"'`))
		}
		return []string{"sh", "-c", "exec " + strings.Join(script, " ")}
	case h.Shell == "powershell":
		return []string{"pwsh", "-NoProfile", "-Command", h.Command}
	}
	return []string{cmp.Or(h.Shell, "sh"), "-c", h.Command}
}

// matchFields says what the matcher of an event is tested on.
var matchFields = map[string]string{
	"PreToolUse": "toolName", "PostToolUse": "toolName", "PostToolUseFailure": "toolName", "SessionStart": "source",
	"SessionEnd": "reason", "SubagentStart": "subAgent", "SubagentStop": "subAgent", "StopFailure": "error",
}

var nameList = regexp.MustCompile(`^[\w ,|-]+$`)

// match narrows the hook as Claude Code's matcher does: to a list of exact
// names, or else by a regular expression that is not anchored.
func (h *importedHook) match(field, matcher string) error {
	if field == "" || matcher == "" || matcher == "*" {
		return nil
	}
	if !nameList.MatchString(matcher) {
		if _, err := regexp.Compile(matcher); err != nil {
			return fmt.Errorf("its matcher is not an RE2 pattern: %w", err)
		}
		h.When = fmt.Sprintf("data.%s.matches(%q)", field, matcher)
		return nil
	}
	var names, quoted []string
	for name := range strings.SplitSeq(strings.ReplaceAll(matcher, ",", "|"), "|") {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(names, name) {
			names, quoted = append(names, name), append(quoted, strconv.Quote(name))
		}
	}
	if field == "toolName" && len(names) > 0 {
		h.Tools = names
	} else {
		h.When = fmt.Sprintf("data.%s in [%s]", field, strings.Join(quoted, ", "))
	}
	return nil
}
