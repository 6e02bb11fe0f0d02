package starter_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/internal/starter"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
)

// goWith runs a go command in which each source is the package of that name,
// inside this module though not on its disk.
func goWith(t *testing.T, sources map[string]string, args ...string) {
	t.Helper()
	dir, replace := t.TempDir(), map[string]string{}
	command := exec.Command("go", args[0], "-overlay", filepath.Join(dir, "overlay.json"))
	command.Args = append(command.Args, args[1:]...)
	for name, source := range sources {
		replace[filepath.Join(name, "main.go")] = filepath.Join(dir, name+".go")
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".go"), []byte(source), 0o600))
		command.Args = append(command.Args, "./"+name)
	}
	overlay, err := schema.ToJSON(map[string]map[string]string{"Replace": replace})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), []byte(overlay), 0o600))
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func service(t *testing.T, event schema.Name) string {
	t.Helper()
	source, err := starter.Service(event, "my-hook")
	require.NoError(t, err)
	return string(source)
}

func TestEveryStarterCompilesWithEachAnswerItSuggests(t *testing.T) {
	suggestion := regexp.MustCompile(`//\t(return .*)`)
	sources := map[string]string{"named": service(t, "custom.look.up")}
	for i, spec := range schema.Catalog() {
		if !spec.Notice {
			source := service(t, spec.Name)
			require.GreaterOrEqual(t, len(suggestion.FindAllString(source, -1)), 1+len(spec.Allows))
			sources[fmt.Sprint("event", i)] = suggestion.ReplaceAllString(source, "$1") + "\nvar changed string\n"
		}
	}
	goWith(t, sources, "list", "-export") // compiles without the cost of linking
}

func TestAStarterRunsUnderTheConfigInItsComment(t *testing.T) {
	source, program := service(t, schema.EventToolBefore), filepath.Join(t.TempDir(), "hook.exe")
	goWith(t, map[string]string{"hook": source}, "build", "-buildvcs=false", "-o", program)
	var config strings.Builder
	for _, line := range regexp.MustCompile(`(?m)^//\t(.*\n)`).FindAllStringSubmatch(source, -1) {
		config.WriteString(line[1])
	}
	router := nodetest.Start(t, config.String())
	emit := func() schema.Outcome {
		return router.Emit("shop", nodetest.Event(schema.EventToolBefore, `{"toolName":"ls"}`))
	}
	assert.Equal(t, schema.CodeHookUnavailable, emit().Code)

	hook := exec.CommandContext(t.Context(), program)
	hook.Env = append(os.Environ(), "HOOKWEIR_URL="+router.AdminURL)
	require.NoError(t, hook.Start())
	t.Cleanup(func() { _ = hook.Wait() }) // the test's context has killed it
	require.Eventually(t, func() bool { return emit().Decision == schema.Allow }, nodetest.Patience, 20*time.Millisecond)
}
