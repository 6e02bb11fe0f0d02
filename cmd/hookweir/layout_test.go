package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/hookweir/hookweir/"

func goList(t *testing.T, args ...string) []string {
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestClientsCompileNeitherTheServerNorCEL(t *testing.T) {
	dependencies := goList(t, "-deps", module+"agentsdk", module+"subscribers", module+"cmd/hookweir-hook")
	require.Contains(t, dependencies, "github.com/nats-io/nats.go")
	for _, dependency := range dependencies {
		assert.NotRegexp(t, "nats-server|cel-go", dependency)
	}
}

func TestOnlyCmdWiresTheFoldersTogether(t *testing.T) {
	folder := func(path string) string { return strings.Split(strings.TrimPrefix(path, module), "/")[0] }
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...") {
		importer, imports, _ := strings.Cut(line, " ")
		assert.Contains(t, []string{"schema", "agentsdk", "subscribers", "router", "cmd"}, folder(importer))
		for imported := range strings.FieldsSeq(imports) {
			auditReadsJournal := strings.HasPrefix(importer, module+"subscribers/audit") && imported == module+"router/journal"
			if strings.HasPrefix(imported, module) && folder(importer) != "cmd" && !auditReadsJournal {
				assert.Contains(t, []string{"schema", folder(importer)}, folder(imported), "%s imports %s", importer, imported)
			}
		}
	}
}
