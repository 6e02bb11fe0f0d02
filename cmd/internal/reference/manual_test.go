package reference_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/router/config"
)

const readme = "../README.md"

// pages returns the manual's pages, relative to docs.
func pages(t *testing.T) []string {
	t.Helper()
	entries, err := os.ReadDir(docs)
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		if path.Ext(entry.Name()) == ".md" {
			names = append(names, entry.Name())
		}
	}
	return names
}

func fenced(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func anchors(page string) (found []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		found = append(found, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return found
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, name := range append(pages(t), readme, "examples/README.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):#\s]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(read(t, name), -1) {
			target, anchor := name, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			_, err := os.Stat(filepath.Join(docs, target))
			if assert.NoError(t, err, name) && anchor != "" {
				assert.True(t, slices.Contains(anchors(read(t, target)), anchor), "%s: %s has no heading %s", name, target, anchor)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	text := read(t, readme)
	for _, name := range pages(t) {
		assert.True(t, strings.Contains(text, "(docs/"+name+")"), name)
	}
}

func TestReadmeSnippetsRun(t *testing.T) {
	text := read(t, readme)
	_, err := config.Parse([]byte(fenced(text, "yaml")[0]), "")
	require.NoError(t, err)
	examples := read(t, "../agentsdk/example_test.go")
	for line := range strings.Lines(fenced(text, "go")[0]) {
		assert.True(t, strings.Contains(examples, line), "no example has %q", line)
	}
}
