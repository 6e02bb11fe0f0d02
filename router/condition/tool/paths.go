package tool

import (
	"iter"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/hookweir/hookweir/schema"
)

func (c *Call) readPaths(arguments schema.JSON, isPatch bool) {
	for key, value := range arguments.Members() {
		switch {
		case c.namesPath(key):
			for name := range oneOrMany(value) {
				if name.Kind() == schema.String {
					c.addPath(name.Text())
				}
			}
		case isPatch: // agents differ on the key that holds the text
			c.readPatch(value.Text())
		}
	}
}

func (c *Call) namesPath(key string) bool {
	switch key {
	case "file_path", "filePath", "filepath", "file_paths", "filePaths", "path", "paths", "absolute_path", "notebook_path",
		"dir_path", "directory", "target_file", "target_directory", "old_path", "new_path", "source_path", "destination_path":
		return true
	case "source", "destination", "include", "file", "files", "filename":
		return c.Kind == Read || c.Kind == Write // other tools mean other things by these
	}
	return false
}

// readPatch finds the files in the text that apply_patch takes.
func (c *Call) readPatch(patch string) {
	for line := range strings.Lines(patch) {
		header, ok := strings.CutPrefix(strings.TrimSpace(line), "*** ")
		if !ok {
			continue
		}
		switch action, name, _ := strings.Cut(header, ":"); action {
		case "Add File", "Update File", "Delete File", "Move to":
			c.addPath(strings.TrimSpace(name))
		}
	}
}

func (c *Call) addPath(name string) {
	if name != "" {
		c.Paths = append(c.Paths, Resolve(c.Dir, name))
	}
}

func oneOrMany(value schema.JSON) iter.Seq[schema.JSON] {
	if value.Kind() == schema.Array {
		return value.Elements()
	}
	return slices.Values([]schema.JSON{value})
}

// maxDir is the longest directory that any system has. Holding to it keeps the
// paths of a call in proportion to the call.
const maxDir = 4096

// Resolve returns a path cleaned, with forward slashes, and joined to dir if it
// is relative. It reads no file system: the path may be another machine's, so
// a leading ~ stays.
func Resolve(dir, name string) string {
	if name == "" {
		return ""
	}
	if strings.HasPrefix(name, "file://") {
		if link, err := url.Parse(name); err == nil {
			name = link.Path
		}
	}
	name = strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "//?/")
	if strings.HasPrefix(name, "/") && hasDrive(name[1:]) {
		name = name[1:]
	}
	rooted := hasDrive(name) || name == "~" || strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~/")
	if !rooted && dir != "" && len(dir) <= maxDir {
		name = dir + "/" + name
	}
	switch {
	case hasDrive(name):
		return strings.ToUpper(name[:2]) + path.Clean(name[2:])
	case strings.HasPrefix(name, "~/"):
		if rest := path.Clean("./" + name[2:]); rest != "." {
			return "~/" + rest // a leading .. must not cancel the ~
		}
		return "~"
	}
	return path.Clean(name)
}

func hasDrive(name string) bool {
	return len(name) > 2 && name[1:3] == ":/" && 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z'
}
