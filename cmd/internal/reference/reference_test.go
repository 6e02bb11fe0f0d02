package reference_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	js "github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/internal/reference"
	"github.com/hookweir/hookweir/router/config"
)

var update = flag.Bool("update", false, "rewrite the generated documents")

const docs = "../../../docs"

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(docs, name))
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestGeneratedDocumentsAreCurrent(t *testing.T) {
	page, err := reference.EventsPage()
	require.NoError(t, err)
	generated := map[string][]byte{"events.md": page}
	for name, shape := range reference.Schemas {
		generated["schemas/"+name+".schema.json"], err = reference.Text(shape())
		require.NoError(t, err)
	}
	for name, want := range generated {
		if *update {
			require.NoError(t, os.WriteFile(filepath.Join(docs, name), want, 0o644))
		}
		assert.Equal(t, strings.ReplaceAll(string(want), "\r\n", "\n"), read(t, name), "run: go test ./cmd/internal/reference -update")
	}
}

func TestConfigurationPageNamesEveryKey(t *testing.T) {
	page := read(t, "configuration.md")
	var visit func(*js.Schema)
	visit = func(shape *js.Schema) {
		if shape.Items != nil {
			visit(shape.Items)
		}
		for key, property := range shape.Properties {
			assert.True(t, regexp.MustCompile("[`.]"+key+"[`.]").MatchString(page), key)
			visit(property)
		}
	}
	visit(config.JSONSchema())
}

func TestConfigurationPageExamplesLoad(t *testing.T) {
	examples := fenced(read(t, "configuration.md"), "yaml")
	require.NotEmpty(t, examples)
	for _, example := range examples {
		cfg, err := config.Parse([]byte(example), "")
		require.NoError(t, err, example)
		assert.Empty(t, cfg.Warnings)
	}
}
