//go:build deploy

package deploy

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	root     = "../.."
	patience = 2 * time.Minute
	// scratch is a file system in memory that only the tests see, and that ends with them.
	scratch = "/run"
	bin     = scratch + "/bin"
	gateway = "10.47.0.1"
	// isolatedEnv is set once the tests are in namespaces of their own.
	isolatedEnv = "HOOKWEIR_DEPLOY_ISOLATED"
)

const setUp = `
mount -t tmpfs scratch ` + scratch + `
cd ` + scratch + `
mkdir bin
echo 127.0.0.1 localhost >hosts
mount --bind hosts /etc/hosts
printf '[storage]\ndriver="vfs"\ngraphroot="%s/images"\nrunroot="%s/running"\n' "$PWD" "$PWD" >storage.conf
export CONTAINERS_STORAGE_CONF=$PWD/storage.conf PATH=$PWD/bin:$PATH
ip link set lo up
ip link add name bridge0 up type bridge
ip address add ` + gateway + `/24 dev bridge0
cd - >/dev/null
CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o ` + bin + ` ../hookweir github.com/nats-io/nats-server/v2
"$@"`

// TestMain runs the tests again, with a network, mounts and processes of their own.
func TestMain(m *testing.M) {
	if os.Getenv(isolatedEnv) != "" {
		os.Exit(m.Run())
	}
	isolated := []string{"unshare", "--net", "--mount-proc", "--pid", "--kill-child", "env", isolatedEnv + "=1", "sh", "-ec", setUp, "sh"}
	for _, words := range [][]string{{"go", "mod", "download"}, append(isolated, os.Args...)} {
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", words[0], err)
			os.Exit(1)
		}
	}
}

// try returns a program's standard output. The error holds all that it wrote.
func try(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", filepath.Base(cmd.Path), err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

func must(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	stdout, err := try(cmd)
	require.NoError(t, err)
	return stdout
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	return must(t, exec.Command(program, args...))
}

// await runs a command until it succeeds.
func await(t *testing.T, command func() *exec.Cmd) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := try(command())
		assert.NoError(c, err)
	}, patience, 250*time.Millisecond)
}

// start runs a server until the test ends, and shows its output if that fails.
func start(t *testing.T, name string, cmd *exec.Cmd) {
	t.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = errors.Join(cmd.Process.Signal(syscall.SIGKILL), cmd.Wait()) // it may have been stopped
		if t.Failed() {
			t.Logf("%s wrote:\n%s", name, output.Bytes()[max(0, output.Len()-4000):])
		}
	})
}

func write(t *testing.T, file, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
	return file
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(text)
}

// withSecrets returns a copy of deploy/ in which secrets.sh has run.
func withSecrets(t *testing.T) string {
	t.Helper()
	dir := run(t, "mktemp", "--directory", "--tmpdir="+scratch) + "/deploy"
	require.NoError(t, os.CopyFS(dir, os.DirFS(root+"/deploy")))
	run(t, "rm", "-rf", dir+"/.env", dir+"/tls") // the checkout's own
	run(t, dir+"/secrets.sh")
	return dir
}
