//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
)

// patience bounds every wait. It is long because the machine may be busy.
const patience = 3 * time.Minute

// machine is a user's computer in small: a scratch home, a project, and an
// environment that holds nothing else.
type machine struct {
	t       *testing.T
	home    string
	project string // the working directory of every command
	data    string // the local router's data directory
	env     []string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	m := &machine{t: t, home: home, project: filepath.Join(home, "project"), data: filepath.Join(home, "data")}
	m.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "HOOKWEIR_DATA=" + m.data, "HOOKWEIR_MANAGED_ROOT=" + filepath.Join(home, "managed")}
	require.NoError(t, os.Mkdir(m.project, 0o755))
	return m
}

// hookweir is the path of the built program.
func hookweir() string { return filepath.Join(os.Getenv(binEnv), "hookweir") }

// write makes a file below the home directory and returns its path.
func (m *machine) write(name, text string) string {
	m.t.Helper()
	path := filepath.Join(m.home, name)
	require.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(m.t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// command prepares a program, which is interrupted when the test ends or runs
// out of patience.
func (m *machine) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(m.t.Context(), patience)
	m.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = m.project, m.env, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// run runs a program that must succeed, and returns its standard output.
func (m *machine) run(program string, args ...string) string {
	m.t.Helper()
	var stderr bytes.Buffer
	cmd := m.command(program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(m.t, err, "%s %v\n%s%s", program, args, stdout, &stderr)
	return string(stdout)
}

// serve starts the local router on free ports, unless the flags say otherwise,
// and returns once it answers. It runs until stop is called or the test ends.
func (m *machine) serve(config string, flags ...string) (stop func()) {
	m.t.Helper()
	args := []string{"serve", "--config", m.write("hookweir.yaml", config), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}
	var log bytes.Buffer
	cmd := m.command(hookweir(), append(args, flags...)...)
	cmd.Stderr = &log
	require.NoError(m.t, cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	stop = func() {
		_ = cmd.Process.Signal(os.Interrupt)
		<-ended
	}
	m.t.Cleanup(stop)
	for m.command(hookweir(), "replay").Run() != nil {
		select {
		case <-ended:
			require.FailNow(m.t, "the router ended", log.String())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return stop
}

// replay returns the records that pass the filters, which are replay's flags.
func (m *machine) replay(filters ...string) (records []*schema.Record) {
	m.t.Helper()
	for line := range strings.Lines(m.run(hookweir(), append([]string{"replay", "--json"}, filters...)...)) {
		record, err := schema.ParseRecord([]byte(line))
		require.NoError(m.t, err)
		records = append(records, record)
	}
	return records
}
