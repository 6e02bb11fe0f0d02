// Package protect recognises the tool calls with which an agent would switch
// off or get around the router that watches it. It runs on every call of every
// agent, so it must cost little and leave ordinary work alone.
package protect

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hookweir/hookweir/router/condition/shell"
	"github.com/hookweir/hookweir/router/condition/tool"
	"github.com/hookweir/hookweir/schema/bus"
)

const product = "hookweir"

// Guard knows what belongs to one router.
type Guard struct {
	places    []place
	variables map[string]string // the usual ways to spell a directory, by upper-case name
	clues     []string          // a script with none of these is harmless
	pid       string
}

// New returns the guard of the router that runs in this process.
func New(dataDir, configFile string) (*Guard, error) {
	g := &Guard{
		variables: map[string]string{}, pid: strconv.Itoa(os.Getpid()),
		clues: []string{product, "*", "?", "[", "{", "kill", "rm ", "mv ", "chmod", "chown", "-delete", "-item"},
	}
	for _, name := range []string{"XDG_DATA_HOME", "XDG_CONFIG_HOME", "LOCALAPPDATA", "APPDATA"} {
		g.variables[name] = os.Getenv(name)
	}
	// A service may have no home, and then has no saved login either.
	if home, err := os.UserHomeDir(); err == nil {
		g.variables["HOME"], g.variables["USERPROFILE"] = home, home
		for name, fallback := range map[string]string{"XDG_DATA_HOME": "/.local/share", "XDG_CONFIG_HOME": "/.config"} {
			if g.variables[name] == "" {
				g.variables[name] = home + fallback
			}
		}
	}
	var login, authority string
	if dir, err := bus.LoginDir(); err == nil {
		login, authority = filepath.Join(dir, bus.LoginURLFile), filepath.Join(dir, bus.LoginCAFile)
	}
	for _, own := range []struct {
		name, variable string
		secret         bool
	}{{dataDir, "HOOKWEIR_DATA", true}, {configFile, "HOOKWEIR_CONFIG", false}, {login, "", true}, {authority, "", false}} {
		if own.name == "" {
			continue
		}
		absolute, err := filepath.Abs(own.name)
		if err != nil {
			return nil, fmt.Errorf("self-protection: %w", err)
		}
		g.variables[own.variable] = absolute
		g.add(absolute, own.secret)
		g.add(realPath(absolute), own.secret)
	}
	delete(g.variables, "")
	return g, nil
}

func (g *Guard) add(name string, secret bool) {
	p := place{tool.Resolve("", name), secret}
	if !slices.Contains(g.places, p) {
		g.places = append(g.places, p)
		g.clues = append(g.clues, plain(path.Base(p.path)))
	}
}

// realPath follows the links in as much of a path as exists.
func realPath(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(realPath(parent), filepath.Base(name))
	}
	return name
}

// Threatens reports whether a call must be denied. It gets scripts from parse,
// which shares them with the user's rules.
func (g *Guard) Threatens(call *tool.Call, parse func(string) (*shell.Script, error)) bool {
	for _, name := range call.Paths {
		if written, ok := strings.CutPrefix(name, call.Dir); ok && (strings.HasPrefix(written, "/$") || strings.HasPrefix(written, "/%")) {
			name = cmp.Or(g.resolve("", written[1:]), name) // some tools expand variables
		}
		if g.reaches(g.resolve("", name), access{glob: strings.Contains(name, "*")}) {
			return true
		}
	}
	if call.Command == "" {
		return false
	}
	dir := g.resolve("", call.Dir)
	if g.reaches(dir, access{}) {
		return true
	}
	text := plain(call.Command)
	if !slices.ContainsFunc(g.clues, func(clue string) bool { return strings.Contains(text, clue) }) && !strings.Contains(call.Command, "$'") {
		return false
	}
	script, err := parse(call.Command)
	if err == nil && g.threatenedBy(slices.Values(script.Commands), script.Files, dir, len(call.Command)) {
		return true
	}
	forWindows := strings.Contains(text, "$env:") || strings.Contains(call.Command, `%\`) || strings.Contains(call.Command, `~\`)
	return (err != nil || forWindows) && g.threatenedBy(shell.Skim(call.Command), nil, dir, 0)
}

// plain returns text in lower case and without the quoting that could split a clue.
func plain(text string) string {
	kept := make([]byte, 0, len(text))
	for _, b := range []byte(text) {
		switch {
		case 'A' <= b && b <= 'Z':
			b += 'a' - 'A'
		case b == '\t':
			b = ' '
		case b == '"' || b == '\'' || b == '\\':
			continue
		}
		kept = append(kept, b)
	}
	return string(kept)
}

func (g *Guard) threatenedBy(commands iter.Seq[shell.Command], files []shell.File, start string, size int) bool {
	dirOf := func(moved string) string { return cmp.Or(g.resolve(start, moved), start) }
	for _, file := range files {
		if g.reaches(g.resolve(dirOf(file.Dir), file.Name), access{}) {
			return true
		}
	}
	var kills, findsRouter bool
	for c := range commands {
		// Many commands may share one input, which must not be read for each.
		if isInterpreter(c.Program) && len(c.Input) <= size {
			if size -= len(c.Input); g.quotedIn(c.Input, dirOf(c.Dir)) {
				return true
			}
		}
		if administers(c) || g.stops(c) || g.touches(c, dirOf(c.Dir)) {
			return true
		}
		kills = kills || killsUnknown(c)
		findsRouter = findsRouter || looksForRouter(c)
	}
	return kills && findsRouter
}
