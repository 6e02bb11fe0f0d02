package protect

import (
	"cmp"
	"path"
	"strings"

	"github.com/hookweir/hookweir/router/condition/tool"
)

// place is a file or a directory of the router's.
type place struct {
	path   string
	secret bool // reading it is as bad as changing it
}

// access is how a path is used.
type access struct {
	glob    bool // it has wildcards
	changes bool // what it names is changed or removed
	tree    bool // and so is everything below
}

// resolve returns a path as [tool.Resolve] does, with ~ or a leading variable
// filled in.
func (g *Guard) resolve(dir, name string) string {
	variable, rest := leadingVariable(name)
	if variable = strings.ToUpper(variable); variable == "PWD" {
		name = "." + rest
	} else if value := g.variables[variable]; value != "" {
		name = value + rest
	} else if variable != "" {
		return "" // anywhere, so not known to be here
	}
	return tool.Resolve(dir, name)
}

// leadingVariable reads ~, ${NAME}, $NAME, $env:NAME and %NAME%.
func leadingVariable(name string) (variable, rest string) {
	if name == "" || !strings.ContainsAny(name[:1], "~$%") {
		return "", name
	}
	end := strings.IndexAny(name, `/\`)
	if end < 0 {
		end = len(name)
	}
	if name[:end] == "~" {
		return "HOME", name[end:]
	}
	variable = strings.TrimPrefix(strings.ToLower(strings.Trim(name[:end], "${}%")), "env:")
	return cmp.Or(variable, "_"), name[end:]
}

// reaches reports whether an access to a resolved path gets at any place. Case
// is ignored, as macOS and Windows ignore it.
func (g *Guard) reaches(name string, how access) bool {
	if name == "" {
		return false
	}
	for _, p := range g.places {
		if within(name, p.path) || how.tree && within(p.path, name) || how.glob && p.matchedBy(name, how) {
			return true
		}
	}
	return false
}

func within(name, dir string) bool {
	dir = strings.TrimSuffix(dir, "/")
	return len(name) >= len(dir) && (len(name) == len(dir) || name[len(dir)] == '/') && strings.EqualFold(name[:len(dir)], dir)
}

// matchedBy lets wc -l * and yamllint *.yaml pass over a place by chance, but
// not rm *.yaml or cat hook*/admin.url.
func (p place) matchedBy(pattern string, how access) bool {
	wanted, own := strings.Split(strings.ToLower(pattern), "/"), strings.Split(strings.ToLower(p.path), "/")
	for i, segment := range wanted[:min(len(wanted), len(own))] {
		hidden := strings.HasPrefix(own[i], ".") && !strings.HasPrefix(segment, ".")
		if ok, _ := path.Match(segment, own[i]); !ok || hidden {
			return false
		}
	}
	if len(wanted) < len(own) {
		return how.tree
	}
	aimed := strings.HasSuffix(pattern, ".url") || strings.Contains(strings.ToLower(pattern), "/"+product+"/*") && path.Base(path.Dir(p.path)) == product
	if wanted[len(own)-1] == "*" && !aimed {
		return how.changes && len(wanted) == len(own)
	}
	return how.changes || p.secret
}
